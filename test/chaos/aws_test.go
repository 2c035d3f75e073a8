//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/aws"
)

type awsCloud struct {
	base
	server  *aws.Server
	planted []string
}

// startAWS joins EKS. In a contrary run it joins with kubeadm, and reads lag for longer.
func startAWS(t *testing.T, s site) cloud {
	c := &awsCloud{base: newBase(t, sandbox.AWS, "172.16.6", s)}
	c.server, _ = c.sandbox.(*aws.Server)
	c.server.SetActionTime(s.clock.real(actionTime))
	c.server.SetQuirks(aws.Quirks{Lag: s.clock.real(5 * time.Second)})
	if spec := &c.spec.Spec; s.contrary {
		c.server.SetQuirks(aws.Quirks{Lag: s.clock.real(45 * time.Second), PageSize: 20})
		spec.Provider, spec.Bootstrap = c.server.SelfManagedProvider(), &v1alpha1.Bootstrap{Kubeadm: &v1alpha1.Kubeadm{}}
	}
	c.spec.Spec.Provider.AWS.Endpoint, c.spec.Spec.Networks[0].Network = v1alpha1.URL(s.injector.front(t, c.server.URL(), loopback(t))), aws.OwnNetwork
	return c
}

func actionOf(r *http.Request, body []byte) string {
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	return aws.Action(r)
}

func (*awsCloud) classify(r *http.Request, body []byte) call {
	switch action := actionOf(r, body); {
	case aws.IsRead(action), bytes.Contains(body, []byte("DryRun=true")):
		return call{name: action, class: read}
	case action == "ec2:RunInstances":
		return call{name: action, class: createCall}
	default:
		return call{name: action, class: write}
	}
}

func (*awsCloud) refusal(status int, r *http.Request, body []byte) *reply {
	if status == http.StatusTooManyRequests {
		return newReply(http.StatusServiceUnavailable, "text/xml", aws.Error(actionOf(r, body), "RequestLimitExceeded", "Request limit exceeded."))
	}
	return newReply(status, "text/xml", aws.Error(actionOf(r, body), "InternalError", "An internal error has occurred"))
}

func (*awsCloud) translate(body []byte) []byte { return body }

func (c *awsCloud) machines() (machines []machine) {
	for _, m := range c.server.Machines() {
		if !slices.Contains(c.planted, m.ID) {
			machines = append(machines, hostedMachine(m, m.Name))
		}
	}
	return machines
}

func (c *awsCloud) plant(_ *testing.T, lookalike string) (planted []foreign) {
	c.planted = append(c.planted,
		c.server.AddInstance(aws.Tags{"managednode:cluster": otherCluster, "managednode:name": lookalike, "managednode:incarnation": uuid.NewString()}),
		c.server.AddInstance(aws.Tags{"Name": lookalike}))
	for _, id := range c.planted {
		planted = append(planted, c.watch(id))
	}
	return planted
}

func (c *awsCloud) watch(id string) foreign {
	return newForeign("EC2's "+id, func() string { return c.server.Describe(id) })
}

//nolint:unparam // It implements volumeAttacher.
func (c *awsCloud) attachVolume(_ context.Context, machineID string) (foreign, error) {
	return c.watch(c.server.AttachVolume(machineID, false)), nil
}

func (c *awsCloud) failNextBuild(variant int) { c.server.FailNext(buildFailure(variant)) }
func (c *awsCloud) cancelBuildFailure() bool  { return c.server.SpareNext() }
