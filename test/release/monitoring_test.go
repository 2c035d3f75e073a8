//go:build release

package release

import (
	"crypto/tls"
	"encoding/json"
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
	rules := filepath.Join(monitoring, "alerts.yaml")

	It("has alerts that fire when they should", func() {
		run("testdata", os.Getenv("PROMTOOL"), "test", "rules", "alerts_test.yaml")
		alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllSubmatch(must(os.ReadFile(rules)), -1)
		Expect(alerts).NotTo(BeEmpty())
		for _, alert := range alerts {
			Expect(os.ReadFile("testdata/alerts_test.yaml")).To(ContainSubstring("- alertname: %s\n", alert[1]))
		}
	})

	It("serves, to its readers alone, all that the alerts and the dashboard ask Prometheus for", func() {
		startEnvironment(sandbox.VSphere)
		installCharts(sandbox.VSphere, "--set=metrics.readers[0].name=prometheus,metrics.readers[0].namespace="+sandbox.Namespace)
		metrics, probes := sandbox.FreeAddress(), sandbox.FreeAddress()
		startManager(dist("manager-linux-*"), "--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)
		token := func(account string) string {
			kubectl("create", "serviceaccount", account, "--namespace", sandbox.Namespace)
			return must(cluster.Token(ctx, account))
		}
		reader := token("prometheus")
		server := startPrometheus(metrics, reader, rules)
		Eventually(server.query).WithArguments("managednode_nodegroup_ready").Should(ConsistOf("1"))
		applyNodes()
		must(cluster.Kubectl(ctx, "apiVersion: nodemanager.aldunelabs.com/v1alpha1\nkind: ManagedNode\nmetadata: {name: bad}\nspec: {nodegroup: lab, vcpus: 64}", "apply", "--filename=-"))
		kubectl("wait", "managednode/bad", "--for=condition=Stalled")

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
		_, scrape, err := fetch("https://"+metrics+"/metrics", reader)
		Expect(scrape, err).To(And(
			ContainSubstring(`managednode_nodes{nodegroup="lab",phase="Ready"} 3`), ContainSubstring(`managednode_stalled{name="bad",nodegroup="lab",reason="LimitReached"} 1`),
			ContainSubstring(`managednode_phase_duration_seconds_count{phase="Provisioning"} 3`), ContainSubstring(`managednode_cloud_calls_total{outcome="ok",provider="vsphere"}`),
			ContainSubstring(`managednode_cloud_calls_total{outcome="throttled",provider="vsphere"} 0`),
			ContainSubstring(`leader_election_master_status{name="managednode-operator"} 1`)))

		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		text := must(os.ReadFile(filepath.Join(monitoring, "dashboard.json")))
		Expect(json.Unmarshal(text, &dashboard)).To(Succeed())
		Expect(dashboard.Panels).NotTo(BeEmpty())
		variables := strings.NewReplacer("$__rate_interval", "1m", "$nodegroup", "lab")
		for _, panel := range dashboard.Panels {
			Expect(panel.Targets).NotTo(BeEmpty())
			for _, target := range panel.Targets {
				Eventually(server.query).WithArguments(variables.Replace(target.Expr)).ShouldNot(BeEmpty(), target.Expr)
			}
		}
		// A healthy operator with one stalled node starts one alert's clock.
		Eventually(server.query).WithArguments(`ALERTS{alertname="ManagedNodeStalled",name="bad"}`).Should(HaveLen(1))
		Eventually(server.query).WithArguments(`ALERTS{alertname!="ManagedNodeStalled"}`).Should(BeEmpty())

		names := regexp.MustCompile(`\b(managednode|leader)_\w+`).FindAllString(string(text)+string(must(os.ReadFile(rules))), -1)
		Expect(names).NotTo(BeEmpty())
		for _, name := range names {
			Expect(scrape).To(ContainSubstring("\n" + name + "{"))
		}
	})
})
