package providers

import (
	"testing"

	. "github.com/onsi/gomega"
)

// Disks keep their tag for life. If its form changes, every disk is lost.
func TestTheDiskTagIsStable(t *testing.T) {
	const name = "db.01_osd-0_2e7d2c03a950_a51146d38077_0bfe935e"
	g, owner := NewWithT(t), Owner{Cluster: "c", Name: "db.01"}
	tag := NewDiskTag(owner, "u", "lab", "osd-0")
	g.Expect(tag.String()).To(Equal(name))
	read, selected := DiskQuery{Owner: owner}.Match(name)
	g.Expect(selected).To(BeTrue())
	g.Expect(read).To(Equal(tag))

	for text, query := range map[string]Owner{name + "-copy": owner, "copy of " + name: owner, name: {Cluster: "other"}, "x" + name: owner} {
		_, selected := DiskQuery{Owner: query}.Match(text)
		g.Expect(selected).To(BeFalse(), text)
	}
}
