package plan

import "github.com/managednode/operator/api/v1alpha1"

// traits are what a preview must know of a cloud before the operator has seen its group. No other file here names a cloud.
type traits struct {
	// flavors is true where sizes come from a catalogue. Elsewhere the group lists the zones.
	flavors bool
	zones   []v1alpha1.Name
	// switches is true where a machine can be restarted, and network where the cloud configures a guest's interfaces.
	switches, network bool
}

func traitsOf(g *v1alpha1.NodeGroup) traits {
	switch p := g.Spec.Provider; {
	case p.VSphere != nil:
		t := traits{switches: true}
		for _, zone := range p.VSphere.Zones {
			t.zones = append(t.zones, zone.Name)
		}
		return t
	case p.HuaweiCCE != nil:
		return traits{flavors: true, network: true}
	}
	return traits{flavors: true, switches: true, network: true}
}
