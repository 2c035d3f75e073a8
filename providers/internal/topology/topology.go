// Package topology reads from a cluster's Nodes where they run, for a first manifest.
package topology

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func values(nodes []corev1.Node, label string) (found []string) {
	for i := range nodes {
		if value := nodes[i].Labels[label]; value != "" {
			found = append(found, value)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// Region is empty unless the Nodes that have one agree.
func Region(nodes []corev1.Node) string {
	if regions := values(nodes, corev1.LabelTopologyRegion); len(regions) == 1 {
		return regions[0]
	}
	return ""
}

// Zones returns a YAML list, which has a placeholder if no Node has a zone.
func Zones(nodes []corev1.Node) string {
	zones := values(nodes, corev1.LabelTopologyZone)
	if len(zones) == 0 {
		return "[CHANGEME]"
	}
	text, _ := json.Marshal(zones) // Strings always marshal.
	return string(text)
}
