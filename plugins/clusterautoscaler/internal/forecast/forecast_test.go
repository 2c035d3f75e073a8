package forecast

import (
	"fmt"
	"math"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/capacity"
	operatorspec "github.com/managednode/operator/internal/spec"
)

const (
	small  = `autoscaling: {machineType: small}`
	listed = `offerings: [{name: f4, vcpus: 4, memorySizeInMb: 8192, architecture: arm64, pricePerHour: "0.5", zones: [b], soldOut: [a]}]`
	spot   = `offerings: [{name: f4, vcpus: 4, memorySizeInMb: 8192, pricePerHour: "0.5", zones: [a, b], capacityTypes: [spot], spotPrices: [{zone: a, perHour: "0.2"}]}]`
)

func of(t *testing.T, spec, status string) (*Forecast, error) {
	t.Helper()
	group := &v1alpha1.NodeGroup{}
	text := `{metadata: {name: lab}, spec: {networks: [{network: lan}], machineTypes: [{name: small, vcpus: 2, memorySizeInMb: 4096}, {name: gpu, gpus: {type: t4}}], ` + spec + `}, status: {` + status + `}}`
	if err := yaml.UnmarshalStrict([]byte(text), group); err != nil {
		t.Fatal(err)
	}
	published := group.Status.Autoscaling
	capacity.Publish(operatorspec.NewGroup(group, describe(group.Status)), &v1alpha1.NodeGroupStatus{}, capacity.Cloud{Resolved: true}, nil)
	group.Status.Autoscaling = published
	return Of(group)
}

func TestNode(t *testing.T) {
	for _, c := range []struct{ spec, status, want string }{
		{small, ``, "2 3688Mi 8755Mi 110 amd64//small []"},
		{`autoscaling: {machineType: small, zone: a}`, `zones: [a]`, "2 3688Mi 8755Mi 110 amd64/a/small []"},
		{small, listed, "4 7477Mi 8755Mi 110 arm64/b/f4 []"},
		{`autoscaling: {machineType: f4, zone: a}`, listed, "4 7477Mi 8755Mi 110 arm64/a/f4 []"},
		{small + `, kubelet: {maxPods: 30, kubeReserved: {cpu: 200m, memory: 1Gi}, systemReserved: {cpu: 100m, ephemeral-storage: 1Gi}}`, ``, "1700m 2664Mi 7731Mi 30 amd64//small []"},
		{small + `, kubelet: {evictionHard: {memory.available: 25%}}`, ``, "2 2841Mi 8755Mi 110 amd64//small []"},
		{small + `, kubelet: {evictionHard: {memory.available: 100%}, kubeReserved: {cpu: 3}}`, ``, "0 3788Mi 8755Mi 110 amd64//small []"},
		{small + `, taints: [{key: a, effect: NoSchedule}], startupTaints: [{key: b, effect: NoSchedule}]`, ``, "2 3688Mi 8755Mi 110 amd64//small [a:NoSchedule]"},
	} {
		f, err := of(t, c.spec, c.status)
		if err != nil {
			t.Fatal(err)
		}
		node := f.Node()
		var taints []string
		for _, taint := range node.Spec.Taints {
			taints = append(taints, taint.ToString())
		}
		a, l := node.Status.Allocatable, node.Labels
		got := fmt.Sprintf("%s %s %s %s %s/%s/%s %v", a.Cpu(), a.Memory(), a.StorageEphemeral(), a.Pods(),
			l[corev1.LabelArchStable], l[corev1.LabelTopologyZone], l[corev1.LabelInstanceTypeStable], taints)
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.spec, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ spec, status, want string }{
		{`autoscaling: {machineType: huge}`, ``, "no machine type"},
		{`autoscaling: {machineType: small, zone: z}`, `zones: [a]`, "spec.autoscaling.zone"},
		{`autoscaling: {machineType: small, zone: z}`, listed, `zone "z"`},
		{small + `, limits: {max: {vcpus: 1}}`, ``, "limits.max"},
	} {
		if _, err := of(t, c.spec, c.status); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.spec, err)
		}
	}
}

func TestPrice(t *testing.T) {
	for _, c := range []struct {
		spec, status string
		want         float64
	}{
		{small, ``, 0.076},
		{small, listed, 0.5},
		{`autoscaling: {machineType: small, capacityType: spot}`, spot, 0.2},
		{`autoscaling: {machineType: small, capacityType: spot, zone: b}`, spot, 0.25},
		{small, `offerings: [{name: f2, vcpus: 2, memorySizeInMb: 4096, pricePercent: 200, zones: [a]}]`, 0.152},
		{small + `, prices: [{name: f4, perHour: "2"}]`, listed, 2},
		{small + `, prices: [{name: f4, perHour: "2"}, {name: small, perHour: "0"}]`, listed, 0},
	} {
		f, err := of(t, c.spec, c.status)
		if err != nil {
			t.Fatal(err)
		}
		if got := f.PricePerHour(); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", c.spec, got, c.want)
		}
	}
}

func TestGPUs(t *testing.T) {
	const flavor = `offerings: [{name: g4, vcpus: 4, memorySizeInMb: 8192, zones: [b], gpus: {type: t4, count: 2}, onRequest: true}]`
	for _, c := range []struct{ machineType, status, want string }{
		{"small", ``, "0 "},
		{"gpu", `gpuTypes: [t4]`, "1 t4"},
		{"gpu", flavor, "2 t4"},
		{"g4", flavor, "2 t4"},
	} {
		f, err := of(t, "autoscaling: {machineType: "+c.machineType+"}", c.status)
		if err != nil {
			t.Fatal(err)
		}
		node := f.Node()
		if gpus := node.Status.Allocatable[resourceGPU]; gpus.String()+" "+node.Labels[v1alpha1.GPUTypeLabel] != c.want {
			t.Errorf("%+v: got %v and %v", c, node.Status.Allocatable, node.Labels)
		}
	}
}

func TestTheTemplateHasTheRegionAndTheZoneKeysOfCSIDrivers(t *testing.T) {
	f, err := of(t, small, listed+`, autoscaling: {region: west, zoneLabels: [csi.example.com/zone]}`)
	if err != nil {
		t.Fatal(err)
	}
	if labels := f.Node().Labels; labels[corev1.LabelTopologyRegion] != "west" || labels["csi.example.com/zone"] != "b" {
		t.Errorf("got %v", labels)
	}
}
