//go:build chaos

package chaos

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/huawei"
)

// tagInName is what follows the ManagedNode's name in a CCE node's.
var tagInName = regexp.MustCompile(`-[a-z2-7]{20}-.*`)

type huaweiCloud struct {
	base
	server  *huawei.Server
	planted []string
}

func startHuawei(t *testing.T, s site) cloud {
	c := &huaweiCloud{base: newBase(t, sandbox.Huawei, "10.0.0", s)}
	c.server, _ = c.sandbox.(*huawei.Server)
	c.server.SetStopTime(s.clock.real(actionTime / 2))
	c.server.SetDeleteTime(s.clock.real(actionTime / 2))
	if s.contrary {
		c.server.SetQuirks(huawei.Quirks{
			SuffixesNames: true, OmitsUID: true, ListDelay: s.clock.real(buildTime / 2), ForgetsJobs: true, ShowsErrorAsDeleting: true,
			RefusesDeleteWhileInstalling: true, RefusesRepeatedDelete: true, CamelCaseErrors: true,
		})
	}
	e := &c.spec.Spec.Provider.HuaweiCCE.Endpoints
	for _, endpoint := range []*v1alpha1.URL{&e.CCE, &e.ECS, &e.VPC, &e.BSS, &e.EVS, &e.IMS, &e.KPS, &e.IAM} {
		*endpoint = v1alpha1.URL(s.injector.front(t, string(*endpoint), loopback(t)))
	}
	return c
}

func (*huaweiCloud) classify(r *http.Request, _ []byte) call {
	return restCall(r, strings.HasSuffix(r.URL.Path, "/nodes"))
}

func (*huaweiCloud) refusal(status int, _ *http.Request, _ []byte) *reply {
	if status == http.StatusTooManyRequests {
		return newReply(status, "application/json", `{"error_code":"APIGW.0308","error_msg":"The throttling threshold has been reached"}`)
	}
	return newReply(status, "application/json", `{"error_code":"APIGW.0202","error_msg":"Backend unavailable"}`)
}

func (*huaweiCloud) translate(body []byte) []byte { return body }

func (c *huaweiCloud) machines() (machines []machine) {
	for _, m := range c.server.Machines() {
		if !slices.Contains(c.planted, m.ID) {
			machines = append(machines, hostedMachine(m, tagInName.ReplaceAllString(m.Name, "")))
		}
	}
	return machines
}

func (c *huaweiCloud) plant(_ *testing.T, lookalike string) (planted []foreign) {
	c.server.AddForeignNode(lookalike)
	c.server.AddForeignNode(lookalike + "-czgpdsudl4rpv22zx3s4-3fa85f64")
	for _, m := range c.server.Machines() {
		c.planted = append(c.planted, m.ID)
		planted = append(planted, newForeign("CCE's "+m.Name, func() string { return c.server.Describe(m.ID) }))
	}
	return planted
}

func (c *huaweiCloud) failNextBuild(variant int) { c.server.FailNext(buildFailure(variant)) }
func (c *huaweiCloud) cancelBuildFailure() bool  { return c.server.SpareNext() }
