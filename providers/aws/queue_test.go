package aws_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	fake "github.com/managednode/operator/test/sandbox/aws"
)

func TestAWarningOutlastsARestartAndConcernsOnlyItsInstance(t *testing.T) {
	r := newRig(t)
	r.spec.InterruptionQueue = fake.Queue
	req := r.request("")
	req.CapacityType = v1alpha1.CapacitySpot
	m := r.launch(req)
	theirs := r.fake.AddInstance(fake.Tags{"managednode:cluster": "another", "managednode:name": owner.Name})
	before := r.fake.Describe(theirs)
	r.fake.Send("not JSON")
	r.fake.Send(`{"detail-type": "EC2 Instance Rebalance Recommendation", "detail": {"instance-id": "` + m.SystemUUID + `"}}`)
	r.fake.Warn(theirs)
	r.fake.Warn("i-*")
	r.Eventually(r.fake.Queued).Should(BeZero())
	r.Expect(r.fake.Describe(theirs)).To(Equal(before))
	r.machine(HaveField("Spot", true), HaveField("Interrupted", false), HaveField("Resizing.Cold", false))

	r.fake.Reject("ec2:CreateTags", http.StatusInternalServerError, "InternalError", "")
	r.fake.Warn(m.SystemUUID)
	r.machine(HaveField("Interrupted", true))
	r.Consistently(r.fake.Queued).Should(Equal(1), "it has not been recorded")
	r.fake.Reject("ec2:CreateTags", 0, "", "")
	r.Eventually(r.fake.Queued).Should(BeZero())
	r.restart()
	r.machine(HaveField("Interrupted", true))
	r.pass(11 * time.Minute)
	r.machine(HaveField("Interrupted", false))

	r.fake.Reclaim(m.SystemUUID)
	r.Eventually(r.observe).Should(HaveField("Gone", "AWS has reclaimed the spot instance"))
}
