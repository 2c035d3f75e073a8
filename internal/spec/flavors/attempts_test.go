package flavors_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec/flavors"
)

func TestAFailureReachesTheGroupOnlyOnceTheRequestIsKnownToBeValid(t *testing.T) {
	list := []v1alpha1.Offering{{Name: "small", Zones: []string{"a", "b"}}}
	node := flavors.Requester{Group: "lab", Revision: "1", UID: "node", Generation: 1}
	other, edited := node, node
	other.UID, edited.Generation = "other", 2
	start := time.Unix(0, 0)
	for name, c := range map[string]struct {
		supplied          flavors.Requester
		zone              string
		after             time.Duration
		forNode, forOther []string
	}{
		"no machine yet":            {forNode: []string{"a"}},
		"no machine, later":         {after: flavors.Remembered},
		"supplied elsewhere":        {supplied: node, zone: "b", forNode: []string{"a"}, forOther: []string{"a"}},
		"supplied elsewhere, later": {supplied: node, zone: "b", after: flavors.Remembered},
		"supplied there after all":  {supplied: node, zone: "a"},
		"supplied after an edit":    {supplied: edited, zone: "b", forNode: []string{"a"}},
		"another node is supplied":  {supplied: other, zone: "b", forNode: []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, now := NewWithT(t), start.Add(c.after)
			var s flavors.SoldOut
			s.Failed(node, "small", "a", "no host", start)
			s.Supplied(c.supplied, "small", c.zone, now)
			g.Expect(s.StockFor(node, list, now).Offerings[0].SoldOut).To(Equal(c.forNode))
			g.Expect(s.StockFor(other, list, now).Offerings[0].SoldOut).To(Equal(c.forOther))
			g.Expect(s.Apply("lab", "1", list, now).Offerings[0].SoldOut).To(Equal(c.forOther))
		})
	}
}
