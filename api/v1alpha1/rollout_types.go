package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Rollout says how an update moves from one node of a group to the next.
type Rollout struct {
	// MinReady is how long an updated node must stay Ready before it counts as available.
	// If it fails sooner, the rollout halts. Default: 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(s|m|h)){1,3}$')",message="must be a duration such as 0s, 90s or 10m"
	MinReady *metav1.Duration `json:"minReady,omitempty"`

	// Windows are the times at which an Upgrade, a Reboot or a Replace may begin. Default: any time.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitempty"`
}

// Window is a recurring period of time.
type Window struct {
	// Schedule is when the window opens, in the cron format of a CronJob. For example, "0 22 * * 6" is Saturday at 22:00.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9A-Za-z*?,/]+([[:blank:]]+[-0-9A-Za-z*?,/]+){4})[[:space:]]*$')",message="must have five fields: minute, hour, day of the month, month and day of the week, such as 0 22 * * 6. The time zone goes in timeZone"
	Schedule string `json:"schedule"`

	// Duration is how long the window stays open.
	Duration Duration `json:"duration"`

	// TimeZone is the schedule's, as a name such as Europe/Paris. Default: UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// RolloutState says what a group's updates are doing.
type RolloutState string

// The states of a rollout.
const (
	RolloutComplete           RolloutState = "Complete"
	RolloutProgressing        RolloutState = "Progressing"
	RolloutWaitingForWindow   RolloutState = "WaitingForWindow"
	RolloutWaitingForApproval RolloutState = "WaitingForApproval"
	RolloutPaused             RolloutState = "Paused"
	RolloutHalted             RolloutState = "Halted"
	RolloutStalled            RolloutState = "Stalled"
)

// RolloutStatus sums up the updates of a group's nodes.
type RolloutStatus struct {
	// State is Complete, Progressing, WaitingForWindow, WaitingForApproval, Paused, Halted after a failed update, or Stalled by an edit that is refused.
	// +optional
	State RolloutState `json:"state,omitempty"`

	// Message explains the state.
	// +optional
	Message string `json:"message,omitempty"`

	// StartedAt is when the first update began. It is removed once no update is left that runs by itself.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// NextWindow is when the next window opens. It is absent while one is open, and if the group has none.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
}
