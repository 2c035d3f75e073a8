package bizfly

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/nova"
)

const (
	fuzzPassword     = "Pw-q7w8e9"
	fuzzToken        = "Tk-z1x2c3v4b5n6"
	fuzzClusterToken = "Ct-a9s8d7f6g5h4"
	ourServer        = `{"id":"s1","name":"db","status":"ACTIVE","metadata":{"managednode_cluster":"c","managednode_name":"db"},"flavor":{"vcpus":2,"ram":4096},` +
		`"ip_addresses":{"LAN":[{"addr":"10.0.0.5"}]},"os-extended-volumes:volumes_attached":[{"id":"d1","size":40,"attached_type":"rootdisk"}]}`
)

// canned is a transport in memory. It grants every login, and gives one reply to all other calls.
type canned struct {
	status           int
	body, retryAfter string
}

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	switch r.URL.Path {
	case "/api/auth/service":
		c = canned{status: http.StatusOK, body: `{"services":[{"canonical_name":"cloud_server","region":"HN","service_url":"http://bizfly.invalid/iaas"}]}`}
	case "/api/token":
		c = canned{status: http.StatusOK, body: `{"token":"` + fuzzToken + `","project_id":"p"}`}
	}
	return &http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}, Body: io.NopCloser(strings.NewReader(c.body)), Request: r}, nil
}

func (c canned) cloud() *cloud {
	cl := newClient(endpoint{url: "http://bizfly.invalid/api", region: "HaNoi", credentials: credentials{Password: fuzzPassword}}, clock.RealClock{})
	cl.api.HTTPClient = nova.NewClient("bizfly", c).HTTPClient
	cl.anonymous.HTTPClient = cl.api.HTTPClient
	s := &session{client: cl, reads: gate.New(cl.clock, 1), lists: cache.NewExpiring()}
	view := &cloud{session: s, spec: withDefaults(&v1alpha1.Bizfly{Zones: []v1alpha1.Name{"HN1", "HN2"}})}
	view.clusterToken = fuzzClusterToken
	return view
}

func answering(body string) *cloud { return canned{status: http.StatusOK, body: body}.cloud() }

func checkLine(t *testing.T, text string) {
	t.Helper()
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Fatalf("%q is not one printable line", text)
	}
}

// checkError is for any error of a call. It must be typed, and fit for a condition.
func checkError(t *testing.T, err error, secrets ...string) {
	t.Helper()
	if providers.KindOf(err) == "" {
		t.Fatalf("%v has no kind", err)
	}
	checkLine(t, err.Error())
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(err.Error(), secret) }) {
		t.Fatalf("a secret is in %q", err)
	}
}

func isList(body string) bool {
	return json.Valid([]byte(body)) && strings.HasPrefix(strings.TrimSpace(body), "[")
}

func FuzzServerList(f *testing.F) {
	for _, body := range []string{
		"[" + ourServer + `,{"id":"s2","metadata":[],"flavor":7}]`, "[" + ourServer, "[]", "", "null", "[null]", `{"message":"busy"}`, "[][" + ourServer + "]",
		`[{"id":"\u001b[2J","status":"ERROR","metadata":{"managednode_cluster":"c","managednode_name":"db"}}]`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		tagged, err := answering(body).listServers(t.Context())
		if err != nil {
			checkError(t, err)
			return
		}
		if !isList(body) {
			t.Fatalf("what is no list is taken for one of %d owners", len(tagged))
		}
		for key, servers := range tagged {
			for _, s := range servers {
				m := s.machine("HaNoi", providerState{})
				if s.ID == "" || m.Owner.Cluster == "" || m.Owner.Name == "" || nova.Digest(m.Owner) != key || parseProviderState(m.ProviderState).Server != s.ID {
					t.Fatalf("%+v is listed under %s", m, key)
				}
				if m.Fault != nil {
					checkError(t, m.Fault)
				}
			}
		}
	})
}

// Neither a tag nor the metadata of someone else's server may give, take or hide an ownership tag.
func FuzzOwnershipTag(f *testing.F) {
	f.Add("c", "db", "team", "a", `{"managednode_name":"db"}`)
	f.Add("c/d", "e", "Managednode_Name", "other", `{"managednode_cluster":"c","managednode_name":"d/e"}`)
	f.Add("1", "2", "category", "", `{"managednode_cluster":1,"managednode_name":2}`)
	f.Fuzz(func(t *testing.T, cluster, name, key, value, foreign string) {
		if cluster == "" || name == "" || !utf8.ValidString(cluster) || !utf8.ValidString(name) || strings.Contains(cluster+name, "\x00") || !json.Valid([]byte(foreign)) {
			return
		}
		c, owner := answering(""), providers.Owner{Cluster: cluster, Name: name}
		c.spec.Tags = []v1alpha1.Tag{{Key: key, Value: value}}
		metadata, err := c.metadata(providers.CreateRequest{Owner: owner, InstanceUID: "i"}, v1alpha1.Offering{})
		if err != nil {
			checkError(t, err)
			return
		}
		written, _ := json.Marshal(metadata)
		tagged, err := answering(`[{"id":"ours","metadata":` + string(written) + `},{"id":"theirs","metadata":` + foreign + `}]`).listServers(t.Context())
		claims := strings.Contains(strings.ToLower(foreign), "managednode_name") || strings.Contains(foreign, `\u`)
		if err != nil && claims {
			return
		}
		found := tagged[nova.Digest(owner)]
		if i := slices.IndexFunc(found, func(s server) bool { return s.ID == "ours" }); i < 0 || found[i].Tag.Owner() != owner || found[i].Tag.InstanceUID != "i" {
			t.Fatalf("our server is lost: %+v, %v", tagged, err)
		}
		if slices.ContainsFunc(found, func(s server) bool { return s.Tag.Owner() != owner }) || !claims && len(tagged)+len(found) > 2 {
			t.Fatalf("their server is taken for ours: %+v", tagged)
		}
	})
}

func FuzzErrorBody(f *testing.F) {
	f.Add(uint16(400), `{"message":"bad password `, "", `"}`, "")
	f.Add(uint16(429), `"`, "", `"`, "99999")
	f.Add(uint16(502), "<html><b>", "", "</b>\x1b[2J", "Fri, 01 Jan 2100 00:00:00 GMT")
	f.Add(uint16(401), "Lỗi\n", "\xff", "", "-1")
	f.Fuzz(func(t *testing.T, status uint16, before, within, after, retryAfter string) {
		for _, secret := range []string{fuzzPassword, fuzzToken} {
			body := before + secret[:5] + within + secret[5:] + after
			_, err := canned{http.StatusMultipleChoices + int(status)%300, body, retryAfter}.cloud().listServers(t.Context())
			checkError(t, err, secret)
			if e, _ := errors.AsType[*providers.Error](err); e.Kind == providers.NotFound || e.RetryAfter < 0 || e.RetryAfter > maxRetryAfter || utf8.RuneCountInString(e.Message) > 2*nova.Filter.MaxLength {
				t.Fatalf("got %+v", *e)
			}
		}
	})
}

func FuzzTask(f *testing.F) {
	for _, body := range []string{
		`{"ready":false}`, `{"ready":true,"result":` + ourServer + `}`, `{"ready":true,"result":{"success":false,"message":"no\n` + fuzzClusterToken + `"}}`,
		`{"ready":true,"result":"` + fuzzPassword + `"}`, `{"ready":true,"result":null}`, `{"ready":true,"result":{"id"`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		task, err := answering(body).readTask(t.Context(), "t1")
		if err != nil {
			checkError(t, err, fuzzPassword, fuzzClusterToken)
		}
		checkLine(t, task.detail)
		if strings.Contains(task.detail, fuzzPassword) || strings.Contains(task.detail, fuzzClusterToken) {
			t.Fatalf("a secret is in %q", task.detail)
		}
		var reply struct {
			Ready bool `json:"ready"`
		}
		if ended := json.Unmarshal([]byte(body), &reply) == nil && reply.Ready; task.state != taskRunning && !ended || task.hasServer && task.state != taskSucceeded {
			t.Fatalf("got %+v", task)
		}
	})
}

func FuzzFlavors(f *testing.F) {
	const flavor = `{"name":"2c_4g","vcpus":2,"ram":4096,"category":"Premium","billing_plans":["on_demand"],"generation":{"availability_zones":["HN2"]}}`
	for _, body := range []string{"[" + flavor + "," + flavor + "]", "[" + flavor, "{}", "[]]", `[{"vcpus":1,"ram":1,"category":"premium"}]`} {
		f.Add(body)
	}
	f.Add("[" + strings.Replace(flavor, "4096", "512", 1) + "]")
	f.Fuzz(func(t *testing.T, body string) {
		offerings, err := answering(body).offerings(t.Context())
		if err != nil {
			checkError(t, err)
			return
		}
		if !isList(body) {
			t.Fatalf("what is no list is taken for one of %d flavors", len(offerings))
		}
		seen := map[string]bool{"": true}
		for i, o := range offerings {
			if seen[o.Name] || o.VCPUs < 1 || o.MemorySizeInMb < 1 || i > 0 && o.VCPUs < offerings[i-1].VCPUs {
				t.Fatalf("%+v cannot be created, or is out of order", o)
			}
			if tooSmall := o.MemorySizeInMb < minMemoryMiB; tooSmall != (len(o.Zones) == 0) || tooSmall != (len(o.SoldOut) > 0) {
				t.Fatalf("%+v must be sold out if it is too small for a node, and on sale otherwise", o)
			}
			seen[o.Name] = true
		}
	})
}

func FuzzProviderState(f *testing.F) {
	f.Add(`{"name":"db","others":["d0"],"diskGiB":40,"orderedAt":"2026-01-02T03:04:05Z","resent":true}`)
	f.Add(`{"server":"s1","root":"d1","strays":["d2"]}`)
	f.Add(`{"root":"d1","strays":7}`)
	f.Fuzz(func(t *testing.T, text string) {
		w := parseProviderState(text)
		if json.Unmarshal([]byte(text), new(providerState)) != nil && !reflect.DeepEqual(w, providerState{}) {
			t.Fatalf("%+v is claimed on the strength of a damaged note", w)
		}
		if again := parseProviderState(w.String()); again.String() != w.String() && w.String() != "" {
			t.Fatalf("%s is read back as %s", w, again)
		}
	})
}
