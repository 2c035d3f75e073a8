// Package vcenter runs govmomi's simulator on loopback, with the inventory that
// the tests and the demo need and ways to make it misbehave.
package vcenter

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"

	"github.com/google/uuid"
	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator" // Serves tags.
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
)

// The accounts. The operator's may call only what its documented role allows.
const (
	Username      = "operator@vsphere.local"
	Password      = "sandbox-operator"
	AdminUsername = "administrator@vsphere.local"
	AdminPassword = "sandbox-admin"
)

// Server is a simulated vCenter.
type Server struct {
	// Admin bypasses every injected fault, and its calls are not recorded.
	Admin *vim25.Client

	model *simulator.Model
	back  *simulator.Server
	front *httptest.Server
	done  chan struct{}

	mu       sync.Mutex
	password string
	calls    []Call
	faults   faults
	indexes  *indexes
	onPower  func(id string, on bool)
}

// Start starts a vCenter.
func Start(ctx context.Context) (*Server, error) {
	model := simulator.VPX()
	model.Host, model.Machine, model.Cluster, model.ClusterHost = 0, 0, 2, len(Hosts)
	model.Datastore, model.Pod, model.Portgroup, model.OpaqueNetwork = 4, 1, 3, 1
	model.ServiceContent.About.InstanceUuid = uuid.NewString()
	s, err := serve(ctx, model)
	if err != nil {
		return nil, err
	}
	if err := s.populate(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("building the inventory: %w", err)
	}
	return s, nil
}

// StartESXi starts a standalone host.
func StartESXi(ctx context.Context) (*Server, error) { return serve(ctx, simulator.ESX()) }

func serve(ctx context.Context, model *simulator.Model) (*Server, error) {
	if err := model.Create(); err != nil {
		return nil, err
	}
	s := &Server{model: model, password: Password, done: make(chan struct{})}
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0", User: url.UserPassword(AdminUsername, AdminPassword)}
	model.Service.RegisterEndpoints = true
	registry := model.Map()
	registry.SessionManager().ValidLogin = s.validLogin
	registry.Handler = s.intercept
	registry.Put(&interceptor{ExtensibleManagedObject: mo.ExtensibleManagedObject{Self: interceptorRef}, server: s})
	registry.AddHandler(&powerListener{server: s})
	s.back = model.Service.NewServer()
	s.servePolicies()

	s.front = httptest.NewUnstartedServer(http.HandlerFunc(s.serveHTTP))
	s.front.Config.ErrorLog = log.New(io.Discard, "", 0) // Refused handshakes are expected in some tests.
	s.front.StartTLS()

	admin, err := govmomi.NewClient(ctx, s.back.URL, false)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Admin = admin.Client
	return s, nil
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	close(s.done)
	// Not front.Close, which would wait for long polls to time out.
	_ = s.front.Config.Close()
	s.back.CloseClientConnections()
	s.back.Close()
	s.model.Remove()
}

// URL is where the operator reaches the server.
func (s *Server) URL() string { return s.front.URL + vim25.Path }

// Thumbprint is the SHA-256 digest of the server's certificate.
func (s *Server) Thumbprint() string { return soap.ThumbprintSHA256(s.front.Certificate()) }

// Spec returns settings that resolve on this server, given a Secret named vsphere.
func (s *Server) Spec() *v1alpha1.VSphere {
	return &v1alpha1.VSphere{
		Server:            s.URL(),
		CredentialsSecret: "vsphere",
		CABundle:          string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.front.Certificate().Raw})),
		Datacenter:        Datacenter,
		VSpherePlacement:  v1alpha1.VSpherePlacement{ResourcePool: Pool, Datastore: Datastore},
		Folder:            Folder,
		Template:          Template,
	}
}

// SetPassword changes the operator's password. Its sessions live on, as they do in vCenter.
func (s *Server) SetPassword(password string) { s.locked(func() { s.password = password }) }

func (s *Server) validLogin(login *types.Login) (valid bool) {
	s.locked(func() {
		valid = login.UserName == Username && login.Password == s.password ||
			login.UserName == AdminUsername && login.Password == AdminPassword
	})
	return valid
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// context returns a fresh identity for taking the simulator's locks.
func (s *Server) context() *simulator.Context {
	return &simulator.Context{Context: context.Background(), Map: s.model.Map()}
}
