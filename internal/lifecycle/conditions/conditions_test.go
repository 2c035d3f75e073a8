package conditions

import (
	"encoding/json"
	"strings"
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

func TestWriter(t *testing.T) {
	for want, write := range map[string]func(Writer){
		"Ready=True":                   func(w Writer) { w.NotReady(true, "R", "m"); w.Ready("R", "m") },
		"Ready=False Reconciling=True": func(w Writer) { w.NotReady(true, "R", "m"); w.NotReady(false, "R", "m") },
		"Ready=False Stalled=True":     func(w Writer) { w.NotReady(false, "R", "m"); w.NotReady(true, "R", "m") },
		"Ready=True Stalled=True":      func(w Writer) { w.Ready("R", "m"); w.Stalled("R", "m") },
		"Paused=True":                  func(w Writer) { w.SetWhile("Paused", "R", "m") },
		"":                             func(w Writer) { w.SetWhile("Paused", "R", "m"); w.SetWhile("Paused", "R", "") },
	} {
		var (
			list []metav1.Condition
			got  []string
		)
		write(Writer{Conditions: &list, Generation: 7})
		for _, c := range list {
			if got = append(got, c.Type+"="+string(c.Status)); c.ObservedGeneration != 7 {
				t.Errorf("%s has the generation %d", c.Type, c.ObservedGeneration)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
