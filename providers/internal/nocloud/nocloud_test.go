package nocloud

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/providers"
)

// The guest tests check that Linux and cloud-init read the image.
func TestBootDataThatDoesNotFitIsRefused(t *testing.T) {
	g, most := NewWithT(t), make([]byte, Size-firstFileSector*sectorSize)
	g.Expect(ISO(providers.BootData{UserData: most})).To(HaveLen(Size))
	g.Expect(ISO(providers.BootData{UserData: most, Metadata: []byte("a")})).Error().To(HaveField("Kind", providers.Invalid))
}
