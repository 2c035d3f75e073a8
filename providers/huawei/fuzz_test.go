package huawei

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
)

const (
	fuzzAddress = "http://huawei.invalid"
	// fuzzSecret is the secret key, and also stands for a password in a node's body.
	fuzzSecret = "q7w8e9r0t1y2"
	ourNode    = `{"metadata":{"uid":"u1","name":"db-01-czgpdsudl4rpv22zx3s4-3fa85f64"},"spec":{"flavor":"s7.large.2","az":"a","rootVolume":{"size":40}},` +
		`"status":{"phase":"Active","privateIP":"10.0.0.5"}}`
)

// replying returns a client whose transport is in memory. The cluster is there, and all other calls get one reply.
func replying(status int, body, retryAfter string) *client {
	e := endpoint{
		region: "r", project: "p", cluster: "c", keys: keys{access: "ACCESSKEY", secret: fuzzSecret},
		overrides: v1alpha1.HuaweiEndpoints{CCE: fuzzAddress, ECS: fuzzAddress, VPC: fuzzAddress, BSS: fuzzAddress},
	}
	return newClient(e, httpapi.TransportFunc(func(r *http.Request) (*http.Response, error) {
		status, body := status, body
		if strings.HasSuffix(r.URL.Path, "/clusters/c") {
			status, body = http.StatusOK, `{"spec":{"hostNetwork":{"vpc":"v","subnet":"s"},"containerNetwork":{"mode":"vpc-router"}}}`
		}
		return &http.Response{
			StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}, "Retry-After": {retryAfter}},
			Body: io.NopCloser(strings.NewReader(body)), ContentLength: -1, Request: r,
		}, nil
	}), clock.RealClock{})
}

func answering(body string) *client { return replying(http.StatusOK, body, "") }

// checkError is for any error of a call. It must be typed, and fit for a condition.
func checkError(t *testing.T, err error, secrets ...string) {
	t.Helper()
	if providers.KindOf(err) == "" {
		t.Fatalf("%v has no kind", err)
	}
	if text := err.Error(); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || utf8.RuneCountInString(text) > 3*maxExcerpt {
		t.Fatalf("%q is not one short, printable line", text)
	}
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(err.Error(), secret) }) {
		t.Fatalf("a secret is in %q", err)
	}
}

func FuzzNodeList(f *testing.F) {
	const start = `{"kind":"List","items":[`
	for _, body := range []string{
		start + ourNode + "," + ourNode + `,{"metadata":{"uid":"u2","name":"theirs"}}]}`, start + ourNode, `{"kind":"List"}`, "", "{}", "null",
		start + `],"pageInfo":{"nextMarker":"m"}}`, start + "]}" + ourNode + "]}", `{"kind":"Status","status":"Failure"}`, start + "null]}",
		start + `{"spec":{"login":{"userPassword":{"password":"` + fuzzSecret + `"`,
		start + `{"spec":{"login":{"userPassword":{"password":"` + fuzzSecret + `"}},"az":7}}]}`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		tagged, err := answering(body).taggedNodes(t.Context())
		if err != nil {
			checkError(t, err, fuzzSecret)
			return
		}
		var list struct {
			Kind     string            `json:"kind"`
			Items    []json.RawMessage `json:"items"`
			PageInfo json.RawMessage   `json:"pageInfo"`
		}
		if json.Unmarshal([]byte(body), &list) != nil || !strings.HasSuffix(list.Kind, "List") && list.Items == nil && list.PageInfo == nil {
			t.Fatalf("what is no list is taken for one of %d owners", len(tagged))
		}
		seen := map[string]bool{"": true}
		for key, nodes := range tagged {
			for _, n := range nodes {
				if seen[n.uid] || n.tag.key != key || !strings.HasPrefix(n.name, n.tag.String()) {
					t.Fatalf("%+v is listed under %s", n, key)
				}
				seen[n.uid] = true
			}
		}
	})
}

func FuzzOwnershipTag(f *testing.F) {
	f.Add("cluster", "db-01", "db-01-czgpdsudl4rpv22zx3s4-3fa85f64-x7k2p")
	f.Add("a/b", "1st.of-a-very-long.-name", "db-01-czgpdsudl4rpv22zx3s4-3fa85f64")
	f.Add("", "nineteen.characters-cut", "pool-12345-abcde")
	accepted := regexp.MustCompile(`^[a-z][-a-z0-9.]{0,48}[a-z0-9]$`)
	f.Fuzz(func(t *testing.T, cluster, name, found string) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return
		}
		owner := providers.Owner{Cluster: cluster, Name: name}
		ours := newTag(owner, instanceUID)
		if got, ok := parseTag(ours.String()); !ok || got != ours || !got.matches(instanceUID) || !accepted.MatchString(ours.String()) {
			t.Fatalf("%s is no name for a node, or is read back as %+v", ours, got)
		}
		if ours.key == keyOf(providers.Owner{Cluster: cluster + "x", Name: name}) || ours.key == keyOf(providers.Owner{Cluster: cluster, Name: name + "x"}) {
			t.Fatalf("%s is another owner's too", ours)
		}
		got, ok := parseTag(found)
		suffix, whole := strings.CutPrefix(found, got.String())
		if ok && (!whole || suffix != "" && len(suffix) != len("-x7k2p")) || got.key == ours.key && !strings.Contains(found, "-"+ours.key+"-") {
			t.Fatalf("%q is read as %+v", found, got)
		}
	})
}

func FuzzErrorBody(f *testing.F) {
	f.Add(uint16(100), `{"error_code":"CCE.01400008","error_msg":"quota of `, `"}`, "")
	f.Add(uint16(129), `{"error":{"code":"APIGW.0308","message":"\u001b[2J`, `"}}`, "1e99")
	f.Add(uint16(101), `{"errorCode":"`, `"}`, "NaN")
	f.Add(uint16(202), "<html>", "</html>", "-1")
	f.Fuzz(func(t *testing.T, status uint16, before, after, retryAfter string) {
		_, err := replying(http.StatusMultipleChoices+int(status)%300, before+fuzzSecret+after, retryAfter).taggedNodes(t.Context())
		checkError(t, err, fuzzSecret)
		if e, _ := errors.AsType[*providers.Error](err); e.Kind == providers.NotFound || e.RetryAfter < 0 || e.RetryAfter > maxRetryAfter {
			t.Fatalf("got %+v", *e)
		}
	})
}

func FuzzJob(f *testing.F) {
	for _, body := range []string{
		`{"status":{"phase":"Running"}}`, `{"status":{"phase":"Failed","reason":"a\u0000b"}}`, `{"status":{}}`, `{"status":{"phase":"Failed"`,
		`{"status":{"phase":""}}`, "\f" + `{"status":{"phase":"Running"}}`,
		`{"spec":{"subJobs":[{"status":{"phase":"Failed","reason":"CCE_CM.0021\nsold out"}}]},"status":{"phase":"Failed"}}`,
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		j, err := answering(body).showJob(t.Context(), "j1")
		if err != nil {
			checkError(t, err)
			return
		}
		// No phase would mean that CCE has forgotten the job, which only a 404 says.
		if !json.Valid([]byte(body)) || j.phase == "" || j.reason != "" && !j.failed() {
			t.Fatalf("got %+v", j)
		}
		checkError(t, j.explain("the node failed"))
	})
}

func FuzzFlavors(f *testing.F) {
	const flavor = `{"id":"s7.large.2","vcpus":"2","ram":4096,"os_extra_specs":{"cond:operation:status":"abandon","cond:operation:az":"a(normal), b（sellout）"}}`
	for _, items := range []string{flavor + "]}", flavor + "," + flavor + "]}", flavor, "]}", `{"vcpus":"2","ram":4096}]}`} {
		f.Add(`{"flavors":[` + items)
	}
	f.Fuzz(func(t *testing.T, body string) {
		e, err := newCatalog(answering(body), clock.RealClock{}, v1alpha1.HuaweiCCE{Zones: []v1alpha1.Name{"a", "b"}}).read(t.Context())
		if err != nil {
			checkError(t, err)
			return
		}
		if !json.Valid([]byte(body)) || len(e.offerings) == 0 && e.problem == nil {
			t.Fatalf("got %+v", e)
		}
		for _, o := range e.offerings {
			zones := strings.Join(slices.Sorted(slices.Values(slices.Concat(o.Zones, o.SoldOut))), "")
			if o.Name == "" || o.VCPUs < minVCPUs || o.MemorySizeInMb < minMemoryMiB || !slices.Contains([]string{"a", "b", "ab"}, zones) {
				t.Fatalf("%+v cannot be created, or has a zone twice", o)
			}
		}
	})
}

func FuzzPrices(f *testing.F) {
	for _, amount := range []string{"0.062", "6.2E-7", `"0.5"`, "0", "-1", "null", `"NaN"`, "1}"} {
		f.Add(`{"product_rating_results":[{"id":"s7.large.2","measure_id":1,"amount":` + amount + `}]}`)
	}
	decimal := regexp.MustCompile(`^\d{1,10}(\.\d+)?$`)
	f.Fuzz(func(t *testing.T, body string) {
		prices, err := answering(body).rate(t.Context(), fuzzAddress, []string{"s7.large.2"})
		if err != nil {
			checkError(t, classify("read prices", err))
			return
		}
		if !json.Valid([]byte(body)) {
			t.Fatalf("a malformed reply gives the prices %q", prices)
		}
		for _, price := range prices {
			if price != "" && (!decimal.MatchString(price) || price == "0" || plainPrice(json.Number(price)) != price) {
				t.Fatalf("%q is no price", price)
			}
		}
	})
}
