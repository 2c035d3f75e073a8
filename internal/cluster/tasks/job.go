package tasks

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	// NodeLabel has the UID of the ManagedNode.
	NodeLabel = v1alpha1.Group + "/managednode-uid"
	// TaskLabel has the task's name.
	TaskLabel = v1alpha1.Group + "/task"
	// createdAnnotation has the operator's time at the Job's creation. The creationTimestamp is by the API server's clock, which may be off.
	createdAnnotation = v1alpha1.Group + "/created-at"

	// backoffLimit counts the restarts of all containers. A reboot restarts each, and a failed step's restarts until the operator has read it.
	backoffLimit = 100
)

func (r Runner) meta(mn *v1alpha1.ManagedNode, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: r.Namespace, Name: name, Labels: map[string]string{NodeLabel: string(mn.UID), TaskLabel: name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode", Name: mn.Name, UID: mn.UID}},
	}
}

// job has a container for each step, which ends when the step does. So the pod's status shows the progress, and the pod needs no credentials.
func (r Runner) job(mn *v1alpha1.ManagedNode, node *corev1.Node, task *v1alpha1.Task, image image) *batchv1.Job {
	var containers []corev1.Container
	for _, step := range task.Steps {
		containers = append(containers, corev1.Container{
			Name: step, Image: image.name, ImagePullPolicy: image.policy, Command: []string{"/agent", "follow", step},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0)), RunAsGroup: new(int64(0))},
			VolumeMounts:    []corev1.VolumeMount{{Name: "task", MountPath: taskFolder, ReadOnly: true}},
		})
	}
	meta, last := r.meta(mn, task.Name), len(containers)-1
	pod := corev1.PodSpec{
		NodeName: node.Name, InitContainers: containers[:last], Containers: containers[last:],
		// With Never, a kubelet leaves the pod pending for good if the node reboots between two containers.
		RestartPolicy: corev1.RestartPolicyOnFailure,
		HostPID:       true, HostNetwork: true, DNSPolicy: corev1.DNSDefault, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		TerminationGracePeriodSeconds: new(int64(1)),
		Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Volumes:                       []corev1.Volume{{Name: "task", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: task.Name}}}},
	}
	for _, secret := range image.pullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: task.Name + "-" + secret.Name})
	}
	// A kubelet under pressure admits only critical pods. On a node that is merely full, it would evict another pod for one.
	if slices.ContainsFunc(node.Status.Conditions, isPressure) {
		pod.PriorityClassName = "system-node-critical"
	}
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(backoffLimit)), Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
	}}
}

func isPressure(c corev1.NodeCondition) bool {
	return c.Status == corev1.ConditionTrue && (c.Type == corev1.NodeDiskPressure || c.Type == corev1.NodeMemoryPressure || c.Type == corev1.NodePIDPressure)
}
