// Package openstack is a small fake of Keystone, Nova, Neutron, Glance and Cinder, for tests that run without the real ones.
//
// It has their traps too: creates are not idempotent, lists come in pages, a deleted server lingers, and errors quote requests.
package openstack

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// What the cloud has from the start.
const (
	Secret   = "openstack-credential-secret" //nolint:gosec // It opens only this fake.
	Project  = "6f1c2d3e4a5b4c6d8e7f90a1b2c3d4e5"
	Region   = "RegionOne"
	Image    = "ubuntu-24.04-k8s"
	External = "public"
	// OwnNetwork is 172.16.5.0/24, which no other fake has.
	OwnNetwork = "lab"
)

var zones = []string{"az1", "az2"}

// Quirks are ways in which clouds differ. The zero value is the mildest.
type Quirks struct {
	// SoftDelete keeps a deleted server, with its ports and volumes, until it is deleted by force.
	SoftDelete bool
	// IgnoresFilters answers each of Neutron's lists with all that there is.
	IgnoresFilters bool
	// PageSize is zero for one page.
	PageSize int
}

// Contrary has all the quirks.
func Contrary() Quirks { return Quirks{SoftDelete: true, IgnoresFilters: true, PageSize: 3} }

// Server is the fake. It is an iaas.Cloud.
type Server struct {
	http *httptest.Server

	mu                    sync.Mutex
	closed                bool
	now                   func() time.Time
	quirks                Quirks
	buildTime, actionTime time.Duration
	guests                iaas.Guests
	token                 string
	counts                map[iaas.Call]int
	faults
	// planted has the IDs of what was not made through the API.
	planted     map[string]bool
	servers     []*server
	groups      []*serverGroup
	ports       []*port
	floatingIPs []*floatingIP
	volumes     []*volume
}

// Start listens on loopback.
func Start() (*Server, error) {
	s := &Server{now: time.Now, counts: map[iaas.Call]int{}, planted: map[string]bool{}}
	mux := http.NewServeMux()
	for _, routes := range []map[string]handler{s.catalogRoutes(), s.novaRoutes(), s.neutronRoutes(), s.cinderRoutes()} {
		for pattern, h := range routes {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, h) })
		}
	}
	s.http = httptest.NewServer(mux)
	return s, nil
}

// ServeHTTP lets a test put a gateway in front. The catalog names the host that the login was sent to.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.http.Config.Handler.ServeHTTP(w, r)
}

// URL is where all the services are.
func (s *Server) URL() string { return s.http.URL }

// Close implements iaas.Cloud.
func (s *Server) Close() {
	s.locked(func() { s.closed = true })
	s.http.Close()
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// after runs f under the lock, once the caller has released it.
func (s *Server) after(d time.Duration, f func()) {
	time.AfterFunc(d, func() {
		s.locked(func() {
			if !s.closed {
				f()
			}
		})
	})
}

// Provider implements iaas.Cloud.
func (*Server) Provider() v1alpha1.Provider {
	return v1alpha1.Provider{OpenStack: &v1alpha1.OpenStack{CredentialsSecret: "openstack", Image: Image, BootFromVolume: true, VolumeTypes: []v1alpha1.Name{"ssd", "hdd"}}}
}

// Secrets implements iaas.Cloud.
func (s *Server) Secrets() map[string]map[string][]byte { return SecretsAt(s.URL()) }

// SecretsAt returns the Secrets for a fake that is reached at another address.
func SecretsAt(url string) map[string]map[string][]byte {
	return map[string]map[string][]byte{"openstack": {"clouds.yaml": fmt.Appendf(nil,
		"clouds: {fake: {auth: {auth_url: '%s/identity', application_credential_id: operator, application_credential_secret: %s}}}", url, Secret)}}
}

type request struct {
	*http.Request
	body []byte
}

type reply struct {
	status int
	body   []byte
	// lost drops the connection instead.
	lost bool
}

type handler func(request) reply

func (s *Server) serve(w http.ResponseWriter, r *http.Request, h handler) {
	body, _ := io.ReadAll(r.Body) // A short body fails to decode.
	var answer reply
	s.locked(func() {
		s.counts[iaas.Any]++
		if answer = refuse(http.StatusUnauthorized, "The request you have made requires authentication."); strings.HasPrefix(r.URL.Path, "/identity/") || s.token != "" && r.Header.Get("X-Auth-Token") == s.token {
			answer = h(request{r, body})
		}
		if answer.status == http.StatusCreated && strings.HasPrefix(r.URL.Path, "/identity/") {
			w.Header().Set("X-Subject-Token", s.token)
		}
	})
	if answer.lost {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // The caller may have gone.
}

func encode[T any](value T) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return body
}

func wrap[T any](status int, key string, value T) reply {
	return reply{status: status, body: encode(map[string]T{key: value})}
}

// unwrap returns the zero value for a body that lacks the key, which the handler then refuses.
func unwrap[T any](r request, key string) (value T) {
	var body map[string]json.RawMessage
	_ = json.Unmarshal(r.body, &body)
	_ = json.Unmarshal(body[key], &value)
	return value
}

func refuse(status int, format string, args ...any) reply {
	return wrap(status, "error", struct {
		Message string `json:"message"`
	}{fmt.Sprintf(format, args...)})
}

func notFound(r request) reply {
	return refuse(http.StatusNotFound, "%s could not be found.", r.URL.Path)
}

var accepted, noContent = reply{status: http.StatusAccepted}, reply{status: http.StatusNoContent}

// object is anything that has an ID.
type object struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (o object) id() string { return o.ID }

type identified interface{ id() string }

func byID[T identified](items []T, id string) (found T) {
	if i := slices.IndexFunc(items, func(item T) bool { return item.id() == id }); i >= 0 {
		found = items[i]
	}
	return found
}

func without[T identified](items []T, id string) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item.id() == id })
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return !keep(item) })
}

// page answers a list. As behind many a proxy, the link has a host that cannot be reached.
func page[T identified](s *Server, r request, key string, items []T) reply {
	query := r.URL.Query()
	items = slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(a.id(), b.id()) })
	items = where(items, func(item T) bool { return item.id() > query.Get("marker") })
	offset, _ := strconv.Atoi(query.Get("offset"))
	items, body := items[min(offset, len(items)):], map[string]json.RawMessage{}
	if size := s.quirks.PageSize; size > 0 && len(items) > size {
		items = items[:size]
		if query.Set("marker", items[size-1].id()); key != "server_groups" {
			body[key+"_links"] = fmt.Appendf(nil, `[{"rel":"next","href":"http://backend.invalid%s?%s"}]`, r.URL.Path, query.Encode())
		}
	}
	body[key] = encode(items)
	return reply{status: http.StatusOK, body: encode(body)}
}

func (s *Server) login(r request) reply {
	type credential struct{ Secret string }
	auth := unwrap[struct {
		Identity struct {
			Credential credential `json:"application_credential"`
		}
		Scope json.RawMessage
	}](r, "auth")
	switch {
	case s.revoked:
		return notFound(r)
	case auth.Identity.Credential.Secret != Secret || auth.Scope != nil:
		return refuse(http.StatusUnauthorized, "The request you have made requires authentication.")
	}
	s.token = cmp.Or(s.token, "gAAAAA"+rand.Text())
	var catalog []string
	for kind, path := range map[string]string{"compute": "compute/v2.1", "network": "network", "image": "image", "volumev3": "volume/v3"} {
		catalog = append(catalog, fmt.Sprintf(`{"type":%q,"endpoints":[{"interface":"public","region_id":%q,"url":"http://%s/%s"}]}`, kind, Region, r.Host, path))
	}
	return reply{status: http.StatusCreated, body: fmt.Appendf(nil, `{"token":{"expires_at":%q,"project":{"id":%q},"catalog":[%s]}}`,
		time.Now().Add(time.Hour).UTC().Format(time.RFC3339), Project, strings.Join(catalog, ","))}
}
