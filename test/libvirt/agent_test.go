//go:build libvirt

package libvirt

import (
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// finishTask stands in for the Job controller, the agent and the garbage collector, until the operator has removed the Job.
func (o *operator) finishTask() {
	jobs := func() []batchv1.Job {
		var list batchv1.JobList
		check(o.Client.List(ctx, &list))
		return list.Items
	}
	o.Eventually(jobs).Should(HaveLen(1))
	job := jobs()[0]
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name, Labels: job.Spec.Template.Labels}, Spec: job.Spec.Template.Spec}
	check(o.Client.Create(ctx, pod))
	pod.Status.Phase = corev1.PodSucceeded
	check(o.Client.Status().Update(ctx, pod))
	o.Eventually(jobs).Should(BeEmpty())
	check(o.Client.Delete(ctx, pod, client.GracePeriodSeconds(0)))
}
