// Package huawei is a fake of one CCE cluster, and of the ECS, VPC, EVS, IMS, KPS, IAM, BSS and Pod Identity services around it.
//
// It speaks their wire protocols on loopback, and shares no types with Huawei's SDK.
package huawei

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// What the fake account has.
const (
	Region    = "xx-west-1"
	ZoneA     = "xx-west-1a"
	ZoneB     = "xx-west-1b"
	ProjectID = "0123456789abcdef0123456789abcdef"
	ClusterID = "5c1e7f0a-0000-4000-8000-00000000cce1"
	KeyPair   = "ops"
	OS        = "Huawei Cloud EulerOS 2.0"
	AccessKey = "FAKEACCESSKEY0000001"
	SecretKey = "fake-secret-key-of-the-sandbox"
	// SecretName is the Secret that Provider names.
	SecretName = "huawei"
)

// Server is the fake. Each service has a port of its own.
type Server struct {
	endpoints      v1alpha1.HuaweiEndpoints
	podIdentityURL string
	servers        []*http.Server

	mu       sync.Mutex
	closed   bool
	guests   iaas.Guests
	quirks   Quirks
	turbo    bool
	noSuch   bool // the cluster is gone
	pageSize int
	flavors  []Flavor
	subnets  []subnet
	identity identity
	pricing  pricing
	account  Account

	nodes        []*node // oldest first
	foreignPorts []port
	jobs         map[string]*job
	serial       int
	creates      [][]byte
	counts       map[iaas.Call]int

	buildTime, stopTime, deleteTime time.Duration
	frozen, hidden                  int
	stallNext                       bool
	thawed                          []func()
	soldOut                         map[placement]bool
	refusal                         iaas.Refusal
	failures                        []iaas.Failure
	replies                         map[iaas.Call][]Reply
}

type placement struct{ flavor, zone string }

var _ iaas.Cloud = (*Server)(nil)

// Start starts a fake whose cluster has no nodes.
func Start() (*Server, error) {
	s := &Server{
		pageSize: maxNodePage, flavors: defaultFlavors(), subnets: defaultSubnets(), identity: newIdentity(),
		jobs: map[string]*job{}, counts: map[iaas.Call]int{}, soldOut: map[placement]bool{}, replies: map[iaas.Call][]Reply{},
		pricing: pricing{amounts: map[string]string{}}, account: defaultAccount(),
	}
	const cluster = "/api/v3/projects/{project}/clusters/{cluster}"
	cce, ecs, vpc, bss, agent := http.NewServeMux(), http.NewServeMux(), http.NewServeMux(), http.NewServeMux(), http.NewServeMux()
	cce.Handle("GET "+cluster, s.api(iaas.Any, s.inCluster(s.showCluster)))
	cce.Handle("POST "+cluster+"/nodes", s.api(iaas.Create, s.inCluster(s.createNode)))
	cce.Handle("GET "+cluster+"/nodes", s.api(iaas.List, s.listNodes))
	cce.Handle("GET "+cluster+"/nodes/{node}", s.api(iaas.Any, s.inCluster(s.showNode)))
	cce.Handle("DELETE "+cluster+"/nodes/{node}", s.api(iaas.Delete, s.inCluster(s.deleteNode)))
	cce.Handle("GET /api/v3/projects/{project}/jobs/{job}", s.api(iaas.Any, s.showJob))
	ecs.Handle("GET /v1/{project}/cloudservers/flavors", s.api(iaas.Any, s.listFlavors))
	vpc.Handle("GET /v1/{project}/subnets", s.api(iaas.Any, s.listSubnets))
	evs, ims, kps, iam := http.NewServeMux(), http.NewServeMux(), http.NewServeMux(), http.NewServeMux()
	ecs.Handle("GET /v1/{project}/cloudservers/limits", s.lookup(s.showServerLimits))
	ecs.Handle("GET /v2.1/{project}/os-keypairs/{name}", s.lookup(s.showUserKeyPair))
	vpc.Handle("GET /v1/{project}/subnets/{subnet}", s.lookup(s.showSubnet))
	vpc.Handle("GET /v1/{project}/ports", s.lookup(s.listPorts))
	evs.Handle("GET /v2/{project}/types", s.lookup(s.listVolumeTypes))
	evs.Handle("GET /v2/{project}/os-quota-sets/{target}", s.lookup(s.showVolumeQuotas))
	ims.Handle("GET "+imagesPath, s.lookup(s.listImages))
	kps.Handle("GET /v3/{project}/keypairs/{name}", s.lookup(s.showKeyPair))
	iam.Handle("GET "+projectsPath, s.lookup(s.listProjects))
	iam.Handle("GET "+domainsPath, s.lookup(s.listDomains))
	iam.Handle("GET "+agenciesPath, s.lookup(s.listAgencies))
	bss.Handle("POST "+pricePath, s.api(Price, s.ratePrices))
	agent.HandleFunc("POST "+podIdentityPath, s.servePodIdentity)

	var errs []error
	serve := func(h http.Handler) string {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			errs = append(errs, err)
			return ""
		}
		server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
		s.servers = append(s.servers, server)
		go func() { _ = server.Serve(l) }()
		return "http://" + l.Addr().String()
	}
	s.endpoints = v1alpha1.HuaweiEndpoints{
		CCE: v1alpha1.URL(serve(cce)), ECS: v1alpha1.URL(serve(ecs)), VPC: v1alpha1.URL(serve(vpc)), BSS: v1alpha1.URL(serve(bss)),
		EVS: v1alpha1.URL(serve(evs)), IMS: v1alpha1.URL(serve(ims)), KPS: v1alpha1.URL(serve(kps)), IAM: v1alpha1.URL(serve(iam)),
	}
	s.podIdentityURL = serve(agent) + podIdentityPath
	if err := errors.Join(errs...); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close implements iaas.Cloud.
func (s *Server) Close() {
	s.locked(func() { s.closed = true })
	for _, server := range s.servers {
		_ = server.Close()
	}
}

// Provider implements iaas.Cloud.
func (s *Server) Provider() v1alpha1.Provider {
	return v1alpha1.Provider{HuaweiCCE: &v1alpha1.HuaweiCCE{
		Region: Region, ProjectID: ProjectID, ClusterID: ClusterID, CredentialsSecret: SecretName,
		Endpoints: s.endpoints, Zones: []v1alpha1.Name{ZoneA, ZoneB}, OS: OS, KeyPair: KeyPair,
	}}
}

// Secrets implements iaas.Cloud.
func (*Server) Secrets() map[string]map[string][]byte {
	return map[string]map[string][]byte{SecretName: {"accessKey": []byte(AccessKey), "secretKey": []byte(SecretKey)}}
}

// Connect implements iaas.Cloud.
func (s *Server) Connect(guests iaas.Guests) { s.locked(func() { s.guests = guests }) }

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
