package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	maxDisks = 24
	// minDiskSizeInMb is room for any file system, and catches a wrong unit. maxDiskSizeInMb is the most that vSphere takes.
	minDiskSizeInMb, maxDiskSizeInMb = 512, 62 << 20
)

// Disk is a data disk of a node.
type Disk struct {
	Name     string
	SizeInMb int64
	// Type is empty for the group's.
	Type                  string
	Filesystem, MountPath string
	DeletionPolicy        v1alpha1.DeletionPolicy
	// Field locates the item for an error message.
	Field string
}

// Disks overlays mn's disks on its group's, and checks nothing. So a mistake elsewhere in the spec cannot hide a deletionPolicy.
func Disks(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) (disks []Disk) {
	overlay := func(list []v1alpha1.Disk, field string) {
		for i, item := range list {
			j := slices.IndexFunc(disks, func(d Disk) bool { return d.Name == item.Name })
			if j < 0 {
				j, disks = len(disks), append(disks, Disk{Name: item.Name, DeletionPolicy: v1alpha1.DeletionPolicyRetain})
			}
			d := &disks[j]
			if item.Size != nil {
				d.SizeInMb = (min(item.Size.Value(), 1<<62) + 1<<20 - 1) >> 20
			}
			if item.MountPath != "" {
				d.MountPath = path.Clean(item.MountPath)
			}
			d.Type, d.Filesystem, d.Field = cmp.Or(string(item.Type), d.Type), cmp.Or(item.Filesystem, d.Filesystem), fmt.Sprintf(field, i)
			if d.DeletionPolicy = cmp.Or(item.DeletionPolicy, d.DeletionPolicy); mn.IsAutoscaled() {
				d.DeletionPolicy = v1alpha1.DeletionPolicyDelete // No later node would have its name.
			}
		}
	}
	overlay(group.Spec.Disks, "NodeGroup spec.disks[%d]")
	overlay(mn.Spec.Disks, "spec.disks[%d]")
	return disks
}

func (s *Resolved) setDisks(mn *v1alpha1.ManagedNode) error {
	s.Disks = Disks(mn, s.Group.NodeGroup)
	switch {
	case len(s.Disks) > maxDisks:
		return invalid("spec.disks", "with the group's there are %d disks; at most %d fit", len(s.Disks), maxDisks)
	case len(s.Disks) > 0 && len(mn.OwnerName()) > providers.MaxDiskOwnerName:
		return invalid("metadata.name", "it is part of each data disk's name, so it can have at most %d characters; shorten it", providers.MaxDiskOwnerName)
	}
	for i, d := range s.Disks {
		if err := cmp.Or(s.Group.checkDisk(d), s.checkMount(d, s.Disks[:i])); err != nil {
			return err
		}
		if record := mn.Status.Disk(d.Name); record != nil && record.ID != "" {
			if err := s.Group.checkEdit(d, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Group) checkDisk(d Disk) error {
	switch {
	case d.SizeInMb == 0:
		return invalid(d.Field+".size", "the disk %s has no size; set one such as 100Gi, here or in the NodeGroup", d.Name)
	case d.SizeInMb < minDiskSizeInMb || d.SizeInMb > maxDiskSizeInMb:
		return invalid(d.Field+".size", "%s is not between %s and %s; check the unit", Mebibytes(d.SizeInMb), Mebibytes(minDiskSizeInMb), Mebibytes(maxDiskSizeInMb))
	case d.Type != "" && !slices.Contains(g.DiskTypes, d.Type):
		return invalid(d.Field+".type", "NodeGroup %s has no disk type %q. Remove the field%s", g.Name, d.Type, problem.OrChoose(g.DiskTypes))
	}
	return nil
}

// A disk mounted on one of systemFolders, or in or below one of systemTrees, would hide files that the guest needs, or put a pod's files where root runs them.
var (
	systemFolders = []string{"/", "/usr", "/var", "/var/lib", "/var/spool", "/home", "/opt", "/tmp", "/usr/local"}
	systemTrees   = []string{
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/opt/bin", "/opt/cni", "/opt/rke2", "/proc", "/root", "/run", "/sbin", "/sys",
		"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/local/bin", "/usr/local/lib", "/usr/local/sbin", "/usr/sbin", "/usr/share",
		"/var/lib/cloud", "/var/lib/dpkg", "/var/run", "/var/spool/cron", cloudinit.Dir,
	}
	// etcdTrees have a control-plane node's etcd member, whose old data would keep a new machine from joining.
	etcdTrees = []string{"/var/lib/etcd", "/var/lib/rancher"}
)

func inTrees(folder string, trees []string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(folder+"/", tree+"/") })
}

func (s *Resolved) checkMount(d Disk, earlier []Disk) error {
	switch {
	case d.Filesystem == "" && d.MountPath != "":
		return invalid(d.Field+".filesystem", "the disk %s has a mountPath and no file system; set ext4 or xfs", d.Name)
	case d.Filesystem != "" && d.MountPath == "":
		return invalid(d.Field+".mountPath", "the disk %s has a file system and no mountPath; set one, or remove filesystem for a raw device", d.Name)
	case d.MountPath == "":
	case slices.Contains(systemFolders, d.MountPath) || inTrees(d.MountPath, systemTrees) || strings.Contains(d.MountPath, "/.ssh"):
		return invalid(d.Field+".mountPath", "a disk at %s would hide the operating system's own files; choose a path such as /var/lib/%s", d.MountPath, d.Name)
	case s.ControlPlane && inTrees(d.MountPath, etcdTrees):
		return invalid(d.Field+".mountPath", "etcd's old data at %s would keep this node's next machine from joining; choose another path", d.MountPath)
	case slices.ContainsFunc(earlier, func(other Disk) bool { return other.MountPath == d.MountPath }):
		return invalid(d.Field+".mountPath", "another disk is mounted at %s too; give each its own path", d.MountPath)
	}
	return nil
}

// checkEdit refuses what cannot be done to a disk that exists.
func (g *Group) checkEdit(d Disk, has *v1alpha1.DiskStatus) error {
	switch least := min(has.SizeInMb, has.RequestedSizeInMb); {
	case d.SizeInMb < least:
		return InvalidDisk(d, "size", "has %s, and a disk never shrinks; ask for at least that", Mebibytes(least))
	case d.Filesystem != "" && has.Filesystem != "" && d.Filesystem != has.Filesystem:
		return InvalidDisk(d, "filesystem", "holds %s, and is never formatted again; revert the edit, or add a disk under another name", has.Filesystem)
	}
	return g.CheckDiskType(d, has.Type).Err()
}

// CheckDiskType refuses a type other than the one that the disk was created with.
func (g *Group) CheckDiskType(d Disk, has string) *problem.Problem {
	if d.Type == "" || d.Type == has || g.SameDiskType != nil && g.SameDiskType(d.Type, has, "") {
		return nil
	}
	if has == "" {
		return InvalidDisk(d, "type", "has the default type, which cannot change; remove this field, or add a disk under another name")
	}
	return InvalidDisk(d, "type", "is of the type %s, which cannot change; ask for that, or add a disk under another name", has)
}

// InvalidDisk refuses a field of a disk. The text continues "the disk NAME".
func InvalidDisk(d Disk, field, format string, args ...any) *problem.Problem {
	return problem.Stalledf(v1alpha1.ReasonInvalidDisk, "%s.%s: the disk %s %s", d.Field, field, d.Name, fmt.Sprintf(format, args...))
}

// Disk returns the data disk of that name, or nil.
func (s *Resolved) Disk(name string) *Disk {
	if i := slices.IndexFunc(s.Disks, func(d Disk) bool { return d.Name == name }); i >= 0 {
		return &s.Disks[i]
	}
	return nil
}

// DiskField names a data disk among the Fields, and in a difference.
func DiskField(name string) string { return "disks[" + name + "]" }

// normalizeDisks leaves out the size and the type of a disk that outlives its machine, since the cloud knows those.
func (s Settings) normalizeDisks(f Fields, cloud providers.Description) {
	for _, d := range s.Disks {
		f.set(DiskField(d.Name)+".filesystem", d.Filesystem)
		f.set(DiskField(d.Name)+".mountPath", d.MountPath)
		if cloud.KeepsDisks() {
			f.set(DiskField(d.Name)+".device", "/dev/disk/by-managednode/"+d.Name)
		} else {
			f.set(DiskField(d.Name)+".sizeInMb", strconv.FormatInt(d.SizeInMb, 10))
			f.set(DiskField(d.Name)+".type", cmp.Or(append([]string{d.Type}, cloud.DiskTypes...)...))
		}
	}
}

// MachineDisks returns the data disks that go with a machine which was built from the fields.
func (f Fields) MachineDisks() (disks []v1alpha1.DiskStatus) {
	for _, field := range slices.Sorted(maps.Keys(f)) {
		if name, ok := strings.CutSuffix(strings.TrimPrefix(field, "disks["), "].sizeInMb"); ok {
			size, _ := strconv.ParseInt(f[field], 10, 64) // normalizeDisks wrote it.
			disks = append(disks, v1alpha1.DiskStatus{Name: name, SizeInMb: size, Type: f[DiskField(name)+".type"], DeletionPolicy: v1alpha1.DeletionPolicyDelete, Attached: true})
		}
	}
	return disks
}

// Mebibytes writes a size as a manifest would.
func Mebibytes(n int64) string {
	if n%1024 == 0 {
		return fmt.Sprintf("%dGi", n/1024)
	}
	return fmt.Sprintf("%dMi", n)
}
