package tasks

import (
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestWhatAJobShows(t *testing.T) {
	const (
		done    = "initContainerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}], "
		pulling = "{initContainerStatuses: [{name: a, state: {waiting: {reason: ImagePullBackOff, message: denied}}}]}"
	)
	type want = lifecycle.TaskReport
	for _, c := range []struct {
		name, job, pods string
		want            want
	}{
		{"no pod", "", "", want{NeverRan: true, Message: "Job / has no pod; see its Events"}},
		{"a pod that its kubelet has not reported", "", "{}", want{}},
		{"an image that cannot be pulled", "", pulling, want{NeverRan: true, Message: "denied"}},
		{"that, after a pod that is gone", "failed: 2", pulling, want{Message: "denied"}},
		{"a pod that is not admitted", "", "{phase: Failed, message: full}", want{NeverRan: true, Message: "full"}},
		{"the second step", "", "{" + done + "containerStatuses: [{name: b, state: {running: {}}}]}", want{Step: "b"}},
		{"a container that a reboot has ended", "", "{" + done + "containerStatuses: [{name: b, state: {terminated: {exitCode: 255}}}]}", want{Step: "b"}},
		{"a rollback", "", "{" + done + "containerStatuses: [{name: b, state: {terminated: {exitCode: 3, message: why}}}]}", want{Outcome: v1alpha1.TaskRolledBack, Message: "why"}},
		{"a failure whose container is restarted", "", "{containerStatuses: [{name: b, state: {waiting: {}}, lastState: {terminated: {exitCode: 4, message: why}}}]}", want{Outcome: v1alpha1.TaskUnknown, Message: "why"}},
		{"success", "", "{phase: Succeeded}", want{Outcome: v1alpha1.TaskSucceeded}},
		{"success, with the pod gone", "conditions: [{type: Complete, status: 'True'}]", "", want{Outcome: v1alpha1.TaskSucceeded}},
	} {
		var (
			g        = NewWithT(t)
			job      batchv1.Job
			statuses []corev1.PodStatus
			pods     []corev1.Pod
		)
		g.Expect(yaml.UnmarshalStrict([]byte("{"+c.job+"}"), &job.Status)).To(Succeed())
		g.Expect(yaml.UnmarshalStrict([]byte("["+c.pods+"]"), &statuses)).To(Succeed())
		for _, status := range statuses {
			pods = append(pods, corev1.Pod{Status: status})
		}
		g.Expect(report(&job, pods)).To(Equal(c.want), c.name)
	}
}
