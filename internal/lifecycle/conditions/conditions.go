// Package conditions writes conditions the way that kstatus reads them.
package conditions

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

// maxMessage is the most that an Event's note may hold; conditions share their messages with Events.
const maxMessage = 1024

// Writer sets conditions for one generation of one object.
type Writer struct {
	Conditions *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// Set sets one condition.
func (w Writer) Set(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(w.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: Bound(message),
		ObservedGeneration: w.Generation, LastTransitionTime: metav1.NewTime(w.Now).Rfc3339Copy(), // As it is stored.
	})
}

// SetWhile sets a condition that exists only while it has a message.
func (w Writer) SetWhile(kind, reason, message string) {
	if message == "" {
		w.Remove(kind)
	} else {
		w.Set(kind, metav1.ConditionTrue, reason, message)
	}
}

// Remove removes one condition.
func (w Writer) Remove(kind string) { meta.RemoveStatusCondition(w.Conditions, kind) }

// Ready says that the object has reached its goal.
func (w Writer) Ready(reason, message string) {
	w.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, reason, message)
	w.Remove(v1alpha1.ConditionReconciling)
	w.Remove(v1alpha1.ConditionStalled)
}

// NotReady says that it has not, and whether it takes a person to get there.
func (w Writer) NotReady(stalled bool, reason, message string) {
	set, remove := v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled
	if stalled {
		set, remove = remove, set
	}
	w.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, message)
	w.Set(set, metav1.ConditionTrue, reason, message)
	w.Remove(remove)
}

// Stalled says that a person must act, and leaves Ready as it is.
func (w Writer) Stalled(reason, message string) {
	w.Set(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, message)
	w.Remove(v1alpha1.ConditionReconciling)
}

// Bound cuts a message to the length that a condition and an Event can carry.
func Bound(message string) string {
	const ellipsis = "..."
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len(ellipsis)], "") + ellipsis
}
