//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

const (
	slotsPerCloud = 6
	firstDiskMiB  = 40 * 1024

	// These are the last bytes of addresses. The pool is small, so that a freed address is soon given again.
	poolFrom   = 10
	poolTo     = poolFrom + slotsPerCloud + 1
	staticFrom = 40
	// contested is one of the pool's, and any node may ask for it by hand too.
	contested = poolFrom + 1
)

// clusterMinor is the beginning of the versions that nodes ask for.
var clusterMinor = strings.Join(strings.Split(cmp.Or(os.Getenv("KUBERNETES_VERSION"), "1.34"), ".")[:2], ".")

// slot is a name, and the spec that the user wants for it. Edits follow from the seed alone, whatever the operator does.
type slot struct {
	name   string
	cloud  cloud
	number int
	// spec is nil while no ManagedNode is wanted.
	spec *v1alpha1.ManagedNodeSpec
	// diskGiB only grows, since a retained disk comes back with its size.
	diskGiB int64
	// mustDelete says that the current object is to be deleted first, and dirty that the cluster has not heard all of this yet.
	mustDelete, dirty bool

	// isServer says that it is a control-plane node.
	isServer bool
	// isSet says that the slot is a ManagedNodeSet, whose template is spec.
	isSet    bool
	replicas int32
	// renamed is the name of the ManagedNode while that is not name. keeps is the machine that the last rename must not cost.
	renamed string
	renames int
	keeps   []machine
}

// editKind is a kind of change.
type editKind string

const (
	create      editKind = "create"
	relabel     editKind = "relabel"
	resize      editKind = "resize"
	growDisk    editKind = "grow the disk of"
	redisk      editKind = "change the data disks of"
	reconfigure editKind = "change the kubelet of"
	upgrade     editKind = "change the version of"
	power       editKind = "stop or start"
	reboot      editKind = "ask to reboot"
	replace     editKind = "ask to replace"
	readdress   editKind = "readdress"
	remove      editKind = "delete"
	recreate    editKind = "delete and create"
	rename      editKind = "rename"
	scale       editKind = "scale"
	crash       editKind = "crash the guest of"
	rollOut     editKind = "change the version of the group"
	attach      editKind = "attach a volume to"
)

// configureGroup gives a cloud's group a pool, and lets it replace and repair nodes by itself.
func configureGroup(c cloud) *v1alpha1.NodeGroup {
	group := c.group()
	ip := func(last int) v1alpha1.IP { return v1alpha1.IP(fmt.Sprint(c.subnet(), ".", last)) }
	// Not the bare name: an Event is called <object>.<16 digits>, which after six letters looks like a join token.
	group.Name = c.name() + "-lab"
	group.Spec.UpdatePolicy, group.Spec.MaxUnavailable = v1alpha1.UpdatePolicyReplace, maxUnavailable
	group.Spec.Repair = &v1alpha1.Repair{MaxUnhealthy: new(intstr.FromString("100%"))}
	// A restart of the API server takes longer than the default, on the fast clock.
	group.Spec.Timeouts.VolumeDetach = &v1alpha1.Duration{Duration: metav1.Duration{Duration: 24 * time.Hour}}
	group.Spec.Networks = []v1alpha1.Network{{
		Network: group.Spec.Networks[0].Network, Gateway: ip(1), Pools: []v1alpha1.AddressPool{{From: ip(poolFrom), To: ip(poolTo), PrefixLength: 24}},
	}}
	return group
}

func (s *slot) nextEdit(rng *rand.Rand) editKind {
	if s.spec == nil {
		return create
	}
	if s.isSet {
		return pick(rng, scale, scale, scale, scale, relabel, resize, redisk, reconfigure, remove, recreate, rollOut, rollOut)
	}
	if s.isServer {
		return pick(rng, relabel, resize, resize, reboot, reboot, replace, crash, remove, recreate)
	}
	return pick(rng, rename, rename, rename, relabel, relabel, resize, resize, growDisk, redisk, redisk, reconfigure, upgrade, power, reboot, replace, readdress, remove, recreate, attach, attach, crash, crash)
}

// change applies an edit to the wanted spec.
func (s *slot) change(rng *rand.Rand, kind editKind) {
	s.dirty = true
	switch kind {
	case create, recreate:
		s.mustDelete = s.mustDelete || kind == recreate
		s.spec = &v1alpha1.ManagedNodeSpec{NodeGroup: s.cloud.group().Name, ControlPlane: s.isServer, Size: v1alpha1.Size{DiskSizeInMb: firstDiskMiB}}
		for _, part := range []editKind{relabel, resize, redisk, reconfigure, readdress, scale} {
			s.change(rng, part)
		}
	case remove:
		s.mustDelete, s.spec = true, nil
	case scale:
		s.replicas = rng.Int32N(maxReplicas + 1)
	case relabel:
		s.spec.Labels = []v1alpha1.Label{v1alpha1.Label(fmt.Sprint("chaos.test/edit=", rng.IntN(1000)))}
	case resize:
		size := pick(rng, [2]int32{2, 4096}, [2]int32{2, 8192}, [2]int32{4, 8192}, [2]int32{4, 16384})
		s.spec.VCPUs, s.spec.MemorySizeInMb = size[0], size[1]
	case growDisk:
		s.spec.DiskSizeInMb += 1024
	case redisk:
		s.changeDisks(rng)
	case reconfigure:
		s.spec.Kubelet.MaxPods = new(32 + rng.Int32N(200))
	case upgrade:
		// On CCE and EKS, which have no bootstrap, the cloud chooses the version.
		if version := fmt.Sprint(clusterMinor, ".", rng.IntN(lastPatch)); s.cloud.group().Spec.Bootstrap != nil {
			s.spec.KubernetesVersion = v1alpha1.KubernetesVersion(version)
		}
	case power:
		if s.spec.PowerState != "" || !keepsDisks(s.name) {
			s.spec.PowerState = ""
		} else {
			s.spec.PowerState = v1alpha1.PowerStateStopped
		}
	case readdress:
		leased := s.network()
		leased[0].DHCP = new(true)
		if s.spec.Networks = leased; s.isServer {
			s.spec.Networks = s.static(staticFrom + s.number)
		} else if !s.isSet {
			s.spec.Networks = pick(rng, nil, nil, leased, leased, s.static(staticFrom+s.number), s.static(contested))
		}
	}
}

// changeDisks adds, grows or removes the disk that is kept. It never removes the other, since that would need an approval.
func (s *slot) changeDisks(rng *rand.Rand) {
	s.diskGiB += rng.Int64N(2)
	size := resource.NewQuantity((20+s.diskGiB)<<30, resource.BinarySI)
	s.spec.Disks = nil
	if s.number%2 == 0 {
		s.spec.Disks = []v1alpha1.Disk{{Name: scratch, Size: size, Filesystem: "ext4", MountPath: "/scratch", DeletionPolicy: v1alpha1.DeletionPolicyDelete}}
	}
	if rng.IntN(4) > 0 && keepsDisks(s.name) {
		s.spec.Disks = append(s.spec.Disks, v1alpha1.Disk{Name: kept, Size: size})
	}
}

func keepsDisks(node string) bool { return !strings.HasPrefix(node, sandbox.Huawei) }

func (s *slot) network() []v1alpha1.Network {
	return []v1alpha1.Network{{Network: s.cloud.group().Spec.Networks[0].Network}}
}

func (s *slot) static(last int) []v1alpha1.Network {
	networks := s.network()
	networks[0].Address = v1alpha1.Address(fmt.Sprintf("%s.%d/24", s.cloud.subnet(), last))
	return networks
}

// settle starts a stopped node, and gives up the contested address, which not all can have.
func (s *slot) settle() {
	if s.spec != nil && s.spec.PowerState != "" {
		s.spec.PowerState, s.dirty = "", true
	}
	if s.spec != nil && len(s.spec.Networks) > 0 && s.spec.Networks[0].Address == s.static(contested)[0].Address {
		s.spec.Networks, s.dirty = s.static(staticFrom+s.number), true
	}
}

func (s *slot) String() string {
	if s.spec == nil {
		return s.name
	}
	address := "pooled"
	if len(s.spec.Networks) > 0 {
		if address = string(s.spec.Networks[0].Address); address == "" {
			address = "leased"
		}
	}
	return fmt.Sprintf("%s: %d of %v, %d pods, %s, %d disks of %d GiB", s.object(), len(s.owners()), s.spec.Size, maxPodsOf(*s.spec), address, len(s.spec.Disks), 20+s.diskGiB)
}

func maxPodsOf(spec v1alpha1.ManagedNodeSpec) int32 { return *spec.Kubelet.MaxPods }
