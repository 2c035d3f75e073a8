// Package metrics describes the operator's objects to Prometheus.
package metrics

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
)

const scrapeTimeout = 5 * time.Second

var (
	nodes         = gauge("nodes", "ManagedNodes by phase.", "phase")
	updates       = gauge("updates", "ManagedNodes whose update is pending, running or failed.", "state")
	groupReady    = gauge("nodegroup_ready", "1 if the NodeGroup is Ready, else 0.")
	orphans       = gauge("orphans", "Machines that have this cluster's ownership tag but no ManagedNode.")
	retainedDisks = gauge("retained_disks", "Data disks that no ManagedNode uses.")
	retainedBytes = gauge("retained_disk_bytes", "Total size of the data disks that no ManagedNode uses.")
	// These two have a series only for a node that is stalled or not Ready, so that a large healthy fleet has none.
	stalled    = gauge("stalled", "1 for each ManagedNode that needs manual action.", "name", "reason")
	phaseStart = gauge("phase_start_time_seconds", "When the phase of a ManagedNode that is not Ready began.", "name", "phase")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("managednode_"+name, help, append([]string{"nodegroup"}, labels...), nil)
}

var phases = []v1alpha1.Phase{
	v1alpha1.PhasePending, v1alpha1.PhaseProvisioning, v1alpha1.PhaseJoining, v1alpha1.PhaseReady, v1alpha1.PhaseNotReady,
	v1alpha1.PhaseUpdating, v1alpha1.PhaseStopped, v1alpha1.PhaseDraining, v1alpha1.PhaseDeleting, v1alpha1.PhaseFailed,
}

// PhaseDuration is how long nodes stayed in each phase but Ready and Stopped.
var PhaseDuration = newPhaseDuration()

// newPhaseDuration starts each series at zero. Prometheus sees no increase in a series that begins with its first node.
func newPhaseDuration() *prometheus.HistogramVec {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "managednode_phase_duration_seconds", Help: "How long a ManagedNode stayed in a phase other than Ready.",
		Buckets: []float64{2, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600},
	}, []string{"phase"})
	for _, phase := range phases {
		if !atRest(phase) {
			histogram.WithLabelValues(string(phase))
		}
	}
	return histogram
}

func atRest(phase v1alpha1.Phase) bool {
	return phase == v1alpha1.PhaseReady || phase == v1alpha1.PhaseStopped
}

// EndPhase records the end of the phase that status is in.
func EndPhase(status v1alpha1.ManagedNodeStatus, now time.Time) {
	if status.PhaseSince != nil && !atRest(status.Phase) {
		PhaseDuration.WithLabelValues(string(status.Phase)).Observe(now.Sub(status.PhaseSince.Time).Seconds())
	}
}

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Objects reads the cache at each scrape, so that no series outlives its object.
type Objects struct{ Cache client.Reader }

// Describe implements prometheus.Collector.
func (Objects) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{nodes, updates, groupReady, orphans, retainedDisks, retainedBytes, stalled, phaseStart} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. Only the leader has a cache of groups, and so yields anything.
func (o Objects) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var (
		groups v1alpha1.NodeGroupList
		all    v1alpha1.ManagedNodeList
	)
	if o.Cache.List(ctx, &groups, client.UnsafeDisableDeepCopy) != nil || o.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	type series struct {
		desc         *prometheus.Desc
		group, value string
	}
	counts := map[series]float64{}
	for _, group := range groups.Items {
		ready := 0.0
		if meta.IsStatusConditionTrue(group.Status.Conditions, v1alpha1.ConditionReady) {
			ready = 1
		}
		emit(groupReady, ready, group.Name)
		emit(orphans, float64(group.Status.OrphanCount), group.Name)
		emit(retainedDisks, float64(group.Status.RetainedDiskCount), group.Name)
		emit(retainedBytes, float64(group.Status.RetainedDiskSizeInMb)*(1<<20), group.Name)
		for _, phase := range phases {
			counts[series{nodes, group.Name, string(phase)}] = 0
		}
		for _, state := range []string{"pending", "running", "failed"} {
			counts[series{updates, group.Name, state}] = 0
		}
	}
	for i := range all.Items {
		name, group, status := all.Items[i].Name, all.Items[i].Spec.NodeGroup, &all.Items[i].Status
		counts[series{nodes, group, string(cmp.Or(status.Phase, v1alpha1.PhasePending))}]++
		if state := updateState(status); state != "" {
			counts[series{updates, group, state}]++
		}
		if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); all.Items[i].DecodeError != "" {
			emit(stalled, 1, group, name, v1alpha1.ReasonUndecodable)
		} else if c != nil {
			emit(stalled, 1, group, name, c.Reason)
		}
		if status.PhaseSince != nil && !atRest(status.Phase) {
			emit(phaseStart, float64(status.PhaseSince.Unix()), group, name, string(status.Phase))
		}
	}
	for s, n := range counts {
		emit(s.desc, n, s.group, s.value)
	}
}

func updateState(status *v1alpha1.ManagedNodeStatus) string {
	switch {
	case rollout.Failure(status) != "":
		return "failed"
	case status.Operation != nil:
		return "running"
	case status.Update != nil:
		return "pending"
	}
	return ""
}
