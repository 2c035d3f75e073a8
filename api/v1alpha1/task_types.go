package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TaskOutcome is how a task has ended.
type TaskOutcome string

// The outcomes of a task.
const (
	// TaskSucceeded means that the guest has all of the change.
	TaskSucceeded TaskOutcome = "Succeeded"
	// TaskRolledBack means that it has none of it.
	TaskRolledBack TaskOutcome = "RolledBack"
	// TaskUnknown means that it may have any part of it.
	TaskUnknown TaskOutcome = "Unknown"
)

// Task is one run of the agent on a node.
type Task struct {
	// Name is that of its Job and its Secret, in the agent's namespace.
	Name string `json:"name"`

	// Steps are the names of its steps, in order.
	// +listType=atomic
	Steps []string `json:"steps"`

	// Step is the last one that was seen running.
	// +optional
	Step string `json:"step,omitempty"`

	// Outcome is Succeeded, RolledBack or Unknown, once the task has ended.
	// +optional
	Outcome TaskOutcome `json:"outcome,omitempty"`

	// StartedAt is when the task was recorded, or when its Job was created if that is later. The group's timeouts.join counts from here.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// EndedAt is when its outcome was seen.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// Settings are the new values of the operation's fields, each as field=value.
	// +optional
	// +listType=atomic
	Settings []string `json:"settings,omitempty"`

	// SSHKeys are digests of the SSH keys that the task installs.
	// +optional
	// +listType=atomic
	SSHKeys []string `json:"sshKeys,omitempty"`
}

// Growth is what has been added to a running machine, and what its guest does not use yet.
type Growth struct {
	// BootID is the Node's boot ID at that time. A guest that has restarted uses all that it has.
	// +optional
	BootID string `json:"bootID,omitempty"`

	// Compute is true if vCPUs or memory were added.
	// +optional
	Compute bool `json:"compute,omitempty"`

	// MemoryBefore is the Node's memory capacity in bytes before memory was added.
	// +optional
	MemoryBefore int64 `json:"memoryBefore,omitempty"`

	// Disks names the disks that have grown. The boot disk is root.
	// +optional
	// +listType=atomic
	Disks []string `json:"disks,omitempty"`
}

// KubernetesVersion is a release such as 1.34.3. On k3s and rke2 it may name a build, as in 1.34.3+k3s2.
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^v?1[.][1-9][0-9]{1,2}[.](0|[1-9][0-9]{0,2})([+](k3s|rke2r)[0-9]{1,2})?$')",message="must be a whole version such as 1.34.3, or 1.34.3+k3s2"
type KubernetesVersion string

// Upgrade says how a node gets a version of Kubernetes.
type Upgrade struct {
	// Command is a shell script that installs $KUBERNETES_VERSION, and restarts nothing. It runs as root.
	// Default: apt or dnf if they installed the kubelet, and else the distribution's own downloads.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Command string `json:"command,omitempty"`
}

// PowerState says whether a machine runs.
// +kubebuilder:validation:Enum=Running;Stopped
type PowerState string

// The power states.
const (
	PowerStateRunning PowerState = "Running"
	PowerStateStopped PowerState = "Stopped"
)
