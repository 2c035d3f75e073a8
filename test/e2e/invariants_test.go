package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

var secrets = sandbox.SecretPattern()

// checkInvariants checks every spec against the rules that apply everywhere.
func checkInvariants() {
	watcher := must(k8s.Watch(ctx, &v1alpha1.ManagedNodeList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}))
	var stopping atomic.Bool
	violations := make(chan []string)
	go func() {
		var found []string
		for event := range watcher.ResultChan() {
			if mn, ok := event.Object.(*v1alpha1.ManagedNode); ok {
				if problem := violation(mn); problem != "" {
					found = append(found, mn.Name+": "+problem)
				}
			} else if !stopping.Load() {
				found = append(found, fmt.Sprint("the watch broke: ", event.Object))
			}
		}
		violations <- found
	}()
	DeferCleanup(func() {
		stopping.Store(true)
		watcher.Stop()
		Expect(<-violations).To(BeEmpty())
		var events corev1.EventList
		Expect(k8s.List(ctx, &events)).To(Succeed())
		for _, event := range events.Items {
			Expect(secrets.FindString(event.Message)).To(BeEmpty(), "a secret in an Event")
		}
		Expect(secrets.Find(logs.Contents())).To(BeEmpty(), "a secret in the log")
		Expect(string(logs.Contents())).NotTo(Or(ContainSubstring("is forbidden"), ContainSubstring("Sandbox."), ContainSubstring("panic")),
			"the operator lacks a right, or crashed")
	})
}

func violation(mn *v1alpha1.ManagedNode) string {
	for _, entry := range mn.ManagedFields {
		if mn.Labels[v1alpha1.SetLabel] == "" && (entry.Manager == operatorAgent || entry.Manager == "manager") && regexp.MustCompile(`"f:spec"`).MatchString(entry.FieldsV1.GetRawString()) {
			return "the operator wrote spec"
		}
	}
	if text, _ := json.Marshal(mn.Status); secrets.Match(text) {
		return "a secret in status"
	}
	if problem := healthMismatch(mn); problem != "" {
		return problem
	}
	conditions := mn.Status.Conditions
	if len(conditions) == 0 {
		return ""
	}
	trueConditions := 0
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled, v1alpha1.ConditionStopped} {
		if meta.IsStatusConditionTrue(conditions, kind) {
			trueConditions++
		}
	}
	if mn.Status.Phase == v1alpha1.PhaseReady && updateBlocked(mn) {
		trueConditions-- // It is both Ready and Stalled, as healthMismatch has checked.
	}
	if trueConditions != 1 || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) != (mn.Status.Phase == v1alpha1.PhaseReady) {
		return fmt.Sprintf("phase %s with the conditions %v", mn.Status.Phase, conditions)
	}
	for _, c := range conditions {
		if c.ObservedGeneration != mn.Status.ObservedGeneration || c.Message == "" {
			return fmt.Sprintf("condition %v is stale or says nothing", c)
		}
	}
	return ""
}
