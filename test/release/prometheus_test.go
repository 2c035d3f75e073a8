//go:build release

package release

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/test/sandbox"
)

// prometheus is the address of a real one.
type prometheus string

// startPrometheus scrapes target with the scheme and the TLS settings of the chart's ServiceMonitor.
func startPrometheus(target, token, rules string) prometheus {
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				Scheme    string
				TLSConfig struct{ InsecureSkipVerify bool }
			}
		}
	}
	for document := range strings.SplitSeq(helm("template", dist("managednode-operator-*.tgz"), "--set=metrics.serviceMonitor.enabled=true"), "\n---\n") {
		if strings.Contains(document, "\nkind: ServiceMonitor\n") {
			Expect(yaml.Unmarshal([]byte(document), &monitor)).To(Succeed())
		}
	}
	Expect(monitor.Spec.Endpoints).To(HaveLen(1))
	endpoint, address := monitor.Spec.Endpoints[0], sandbox.FreeAddress()
	config := write(fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: managednode-operator, static_configs: [{targets: [%q]}], authorization: {credentials: %q}, scheme: %s, tls_config: {insecure_skip_verify: %t}}`,
		rules, target, token, endpoint.Scheme, endpoint.TLSConfig.InsecureSkipVerify))
	cmd := exec.CommandContext(ctx, os.Getenv("PROMETHEUS"), "--config.file="+config, "--storage.tsdb.path="+GinkgoT().TempDir(), "--web.listen-address="+address)
	DeferCleanup(must(sandbox.StartProcess(cmd, GinkgoWriter)).Kill)
	return prometheus(address)
}

// query returns the values that an expression has now, but for NaN, which a dashboard shows as no data.
func (p prometheus) query(expr string) (values []string, _ error) {
	_, body, err := fetch("http://"+string(p)+"/api/v1/query?query="+url.QueryEscape(expr), "")
	if err != nil {
		return nil, err
	}
	var reply struct {
		Status string
		Data   struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if json.Unmarshal([]byte(body), &reply) != nil || reply.Status != "success" {
		return nil, fmt.Errorf("%s: %s", expr, body)
	}
	for _, series := range reply.Data.Result {
		if value := strings.Trim(string(series.Value[1]), `"`); value != "NaN" {
			values = append(values, value)
		}
	}
	return values, nil
}
