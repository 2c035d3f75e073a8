// Package bizfly is a fake of Bizfly Cloud's API gateway, on loopback.
//
// It is modelled on Bizfly's own clients, not on a live account. What those leave open is a field of Quirks.
package bizfly

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// What the fake's one account has.
const (
	Username         = "operator@example.com"
	Password         = "correct horse battery"
	CredentialID     = "credential-1"
	CredentialSecret = "tr0ub4dor&3"
	Project          = "project-1"

	Image       = "image-ubuntu"
	CustomImage = "image-custom"
	// LargeImage needs a disk of 40 GiB and 8 GiB of memory. QueuedImage has not been uploaded yet.
	LargeImage   = "image-large"
	QueuedImage  = "image-queued"
	FlatcarImage = "image-flatcar"

	SSHKey   = "admin"
	Firewall = "firewall-nodes"
	// DefaultFirewall is the security group that a new port has.
	DefaultFirewall = "firewall-default"
	// MaxDiskGiB is the largest root disk. Bizfly's own limit is not known.
	MaxDiskGiB = 2000

	ClusterID         = "cluster-1"
	ClusterToken      = "bke-s3cret"
	KubernetesVersion = "v1.34.3"
)

// The names of the Secrets that Provider and BKEProvider refer to.
const (
	CredentialsSecret = "bizfly"
	TokenSecret       = "bke"
)

// Server is the fake.
type Server struct {
	url  string
	http *http.Server

	mu     sync.Mutex
	closed bool
	now    func() time.Time
	quirks Quirks
	guests iaas.Guests
	faults faults
	calls  map[Route]int
	tokens map[string]bool

	// The slices are oldest first.
	servers []*server
	volumes []*volume
	ports   []*port
	tasks   map[string]*task
	left    []string
	// serial numbers the MACs and WAN addresses.
	serial int
}

var _ iaas.Cloud = (*Server)(nil)

// Start starts a fake.
func Start() (*Server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	s := &Server{
		url: "http://" + listener.Addr().String(), now: time.Now, faults: newFaults(),
		calls: map[Route]int{}, tokens: map[string]bool{}, tasks: map[string]*task{},
	}
	s.http = &http.Server{Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // It ends with Close.
	return s, nil
}

// Close implements iaas.Cloud.
func (s *Server) Close() {
	s.locked(func() { s.closed = true })
	_ = s.http.Close()
}

// Provider implements iaas.Cloud, for a cluster that the user runs.
func (s *Server) Provider() v1alpha1.Provider {
	return v1alpha1.Provider{Bizfly: &v1alpha1.Bizfly{
		Endpoint: v1alpha1.URL(s.url), Region: "HaNoi", CredentialsSecret: CredentialsSecret,
		Zones: []v1alpha1.Name{"HN1", "HN2"}, ImageID: Image,
	}}
}

// BKEProvider returns the settings of a group that joins by BKE.
func (s *Server) BKEProvider() v1alpha1.Provider {
	p := s.Provider()
	p.Bizfly.ImageID, p.Bizfly.KubernetesVersion = "", KubernetesVersion
	p.Bizfly.BKE = &v1alpha1.BKE{
		ClusterID: ClusterID, TokenSecret: TokenSecret,
		JoinEndpoint: v1alpha1.URL(s.url + joinPath), LogEndpoint: v1alpha1.URL(s.url + logPath),
	}
	return p
}

// Secrets implements iaas.Cloud, for both kinds of group.
func (*Server) Secrets() map[string]map[string][]byte {
	return map[string]map[string][]byte{
		CredentialsSecret: {"username": []byte(Username), "password": []byte(Password)},
		TokenSecret:       {"token": []byte(ClusterToken)},
	}
}

// Connect implements iaas.Cloud.
func (s *Server) Connect(guests iaas.Guests) { s.locked(func() { s.guests = guests }) }

// SetClock sets the clock of the times in replies. Delays stay real.
func (s *Server) SetClock(now func() time.Time) { s.locked(func() { s.now = now }) }

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// after runs f under s.mu once d has passed. It needs s.mu.
func (s *Server) after(d time.Duration, f func()) {
	if d <= 0 {
		f()
		return
	}
	time.AfterFunc(d, func() {
		s.locked(func() {
			if !s.closed {
				f()
			}
		})
	})
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	for _, item := range items {
		if match(item) {
			return item
		}
	}
	return nil
}
