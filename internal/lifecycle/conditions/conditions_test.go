package conditions

import (
	"encoding/json"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A condition that differs from its stored form is written again by the next step, to no effect.
func TestAConditionEqualsItsStoredForm(t *testing.T) {
	var set, stored []metav1.Condition
	Writer{Conditions: &set, Now: time.Unix(1, 500)}.NotReady(false, "Waiting", "Waiting")
	text, err := json.Marshal(set)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &stored); err != nil || !equality.Semantic.DeepEqual(set, stored) {
		t.Errorf("%v is stored as %v; error: %v", set, stored, err)
	}
}
