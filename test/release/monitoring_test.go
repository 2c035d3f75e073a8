//go:build release

package release

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/test/sandbox"
)

func fetch(url, token string) (int, string, error) {
	req := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(body), err
}

var _ = Describe("Monitoring", func() {
	monitoring := filepath.Join(sandbox.Root(), "artifacts", "monitoring")

	It("has alerts that fire when they should", func() {
		run("testdata", os.Getenv("PROMTOOL"), "test", "rules", "alerts_test.yaml")
	})

	It("serves, to its readers alone, every metric that an alert or the dashboard names", func() {
		startEnvironment(sandbox.VSphere)
		installCharts(sandbox.VSphere, "--set=metrics.readers[0].name=prometheus,metrics.readers[0].namespace="+sandbox.Namespace)
		metrics, probes := sandbox.FreeAddress(), sandbox.FreeAddress()
		startManager(dist("manager-linux-*"), "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)
		applyNodes()
		must(cluster.Kubectl(ctx, "apiVersion: nodemanager.aldunelabs.com/v1alpha1\nkind: ManagedNode\nmetadata: {name: bad}\nspec: {nodegroup: lab, vcpus: 64}", "apply", "--filename=-"))
		kubectl("wait", "managednode/bad", "--for=condition=Stalled")

		token := func(account string) string {
			kubectl("create", "serviceaccount", account, "--namespace", sandbox.Namespace)
			return must(cluster.Token(ctx, account))
		}
		for _, probe := range []struct {
			url, token string
			want       int
		}{
			{"http://" + probes + "/healthz", "", http.StatusOK}, {"http://" + probes + "/readyz", "", http.StatusOK},
			{"https://" + metrics + "/metrics", "", http.StatusUnauthorized}, {"https://" + metrics + "/metrics", token("stranger"), http.StatusForbidden},
		} {
			status, _, err := fetch(probe.url, probe.token)
			Expect(status, err).To(Equal(probe.want), probe.url)
		}
		_, scrape, err := fetch("https://"+metrics+"/metrics", token("prometheus"))
		Expect(scrape, err).To(And(
			ContainSubstring(`managednode_nodes{nodegroup="lab",phase="Ready"} 3`), ContainSubstring(`managednode_stalled{name="bad",nodegroup="lab",reason="LimitReached"} 1`),
			ContainSubstring(`managednode_phase_duration_seconds_count{phase="Provisioning"} 3`), ContainSubstring(`managednode_cloud_calls_total{outcome="ok",provider="vsphere"}`),
			ContainSubstring(`leader_election_master_status{name="managednode-operator"} 1`)))

		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		text := must(os.ReadFile(filepath.Join(monitoring, "dashboard.json")))
		Expect(json.Unmarshal(text, &dashboard)).To(Succeed())
		rules := "groups:\n- name: dashboard\n  rules:\n"
		for i, panel := range dashboard.Panels {
			rules += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, strings.ReplaceAll(panel.Targets[0].Expr, "$__rate_interval", "5m"))
		}
		Expect(run(".", os.Getenv("PROMTOOL"), "check", "rules", write([]byte(rules)))).To(ContainSubstring(fmt.Sprint(len(dashboard.Panels), " rules found")))
		names := regexp.MustCompile(`\b(managednode|leader)_\w+`).FindAllString(string(text)+string(must(os.ReadFile(filepath.Join(monitoring, "alerts.yaml")))), -1)
		Expect(names).NotTo(BeEmpty())
		for _, name := range names {
			Expect(scrape).To(ContainSubstring("\n" + name + "{"))
		}
	})
})
