package huawei

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	nodeName      = regexp.MustCompile(`^[a-z]([-a-z0-9.]{0,54}[a-z0-9.])?$`)
	reservedTaint = regexp.MustCompile(`^node\.kubernetes\.io/(memory-pressure|disk-pressure|out-of-disk|unschedulable|network-unavailable)$`)
	passwordHash  = regexp.MustCompile(`^\$6\$[^$]{1,16}\$[./0-9A-Za-z]{86}$`)
)

// validate returns the first of CCE's rules that a create call breaks.
func (s *Server) validate(requested nodeBody, flavor Flavor) error {
	spec := requested.Spec
	switch {
	case requested.Kind != "Node" || requested.APIVersion != "v3":
		return errors.New("kind must be Node and apiVersion v3")
	case requested.Metadata.Name != "" && !nodeName.MatchString(requested.Metadata.Name):
		return errors.New("metadata.name is not valid")
	case spec.Count != 1:
		return errors.New("count must be 1")
	case spec.BillingMode != 0:
		return errors.New("the account cannot create prepaid nodes")
	case spec.OS == "" && spec.Extend.ImageID == "":
		return errors.New("os is required")
	case !slices.Contains([]string{"", "containerd", "docker"}, spec.Runtime.Name):
		return errors.New("runtime.name is not valid")
	case !slices.Contains([]string{"", "privateIp", "cceNodeName"}, spec.Hostname.Type):
		return errors.New("hostnameConfig.type is not valid")
	case flavor.VCPUs < 2 || flavor.MemoryMiB < 4096:
		return errors.New("a node needs 2 vCPUs and 4 GiB")
	}
	return cmp.Or(spec.Login.validate(), spec.validateVolumes(), spec.validateTaints(), s.validateTags(spec.Tags), spec.Extend.validate(flavor))
}

func (l login) validate() error {
	switch {
	case (l.KeyPair == "") == (l.Password == nil):
		return errors.New("login needs exactly one of sshKey and userPassword")
	case l.Password == nil:
		return nil
	}
	hash, err := base64.StdEncoding.DecodeString(l.Password.Password)
	if err != nil || !passwordHash.Match(hash) || l.Password.Username != "root" {
		return errors.New("userPassword must be root's, salted and in base64")
	}
	return nil
}

func (spec nodeSpec) validateVolumes() error {
	if len(spec.DataVolumes) == 0 {
		return errors.New("a data volume is required")
	}
	err := spec.RootVolume.validate(40, 1024)
	for i, v := range spec.DataVolumes {
		least := int32(10)
		if spec.Storage == nil {
			least = 100
		} else if i == 0 {
			least = 20
		}
		err = cmp.Or(err, v.validate(least, 32768))
	}
	if err != nil || spec.Storage == nil {
		return err
	}
	return cmp.Or(spec.Storage.validateSelectors(spec.DataVolumes), spec.Storage.validateGroups())
}

func (v volume) validate(least, most int32) error {
	switch {
	case v.Size < least || v.Size > most:
		return fmt.Errorf("the volume's size must be %d to %d", least, most)
	case !slices.Contains([]string{"SAS", "SSD", "GPSSD", "ESSD", "ESSD2", "GPSSD2"}, v.Type):
		return fmt.Errorf("volumetype %q is not valid", v.Type)
	case (v.IOPS > 0) != (v.Type == "ESSD2" || v.Type == "GPSSD2"), (v.Throughput > 0) != (v.Type == "GPSSD2"):
		return fmt.Errorf("iops and throughput do not suit volumetype %s", v.Type)
	}
	return nil
}

// validateSelectors gives out the disks in the selectors' order. One without a count takes all that match.
func (st storage) validateSelectors(disks []volume) error {
	disks = slices.Clone(disks)
	is := func(label string, value int32) bool { return label == "" || label == strconv.Itoa(int(value)) }
	for _, sel := range st.Selectors {
		m, taken := sel.Match, int32(0)
		disks = slices.DeleteFunc(disks, func(v volume) bool {
			wanted := m.Count == "" || !is(m.Count, taken)
			if wanted && is(m.Size, v.Size) && is(m.IOPS, v.IOPS) && is(m.Throughput, v.Throughput) && cmp.Or(m.Type, v.Type) == v.Type {
				taken++
				return true
			}
			return false
		})
		if sel.Type != "evs" || taken == 0 || !is(m.Count, taken) {
			return fmt.Errorf("storage selector %s does not match the data volumes", sel.Name)
		}
	}
	return nil
}

func (st storage) validateGroups() error {
	free, names := map[string]bool{}, map[string]bool{}
	for _, sel := range st.Selectors {
		free[sel.Name] = true
	}
	for _, g := range st.Groups {
		if names[g.Name] || g.Managed != (g.Name == "vgpaas") {
			return fmt.Errorf("storage group %s is repeated, or cceManaged is not on vgpaas alone", g.Name)
		}
		names[g.Name] = true
		for _, name := range g.Selectors {
			if !free[name] {
				return fmt.Errorf("storage selector %s is unknown or in two groups", name)
			}
			free[name] = false
		}
		total := 0
		for _, space := range g.Spaces {
			percent, err := strconv.Atoi(strings.TrimSuffix(space.Size, "%"))
			config := map[string]lvm{"share": space.LVM, "kubernetes": space.LVM, "user": space.LVM, "runtime": space.Runtime}[space.Name]
			if total += percent; err != nil || !strings.HasSuffix(space.Size, "%") || total > 100 || config.Type == "" {
				return fmt.Errorf("virtual space %s of %s is not valid", space.Name, g.Name)
			}
		}
	}
	if !names["vgpaas"] {
		return errors.New("storage needs the group vgpaas")
	}
	return nil
}

func (spec nodeSpec) validateTaints() error {
	if len(spec.Labels) > 20 || len(spec.Taints) > 20 {
		return errors.New("at most 20 k8sTags and 20 taints are allowed")
	}
	for _, t := range spec.Taints {
		if reservedTaint.MatchString(t.Key) || !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, t.Effect) {
			return fmt.Errorf("taint %s:%s is not allowed", t.Key, t.Effect)
		}
	}
	return nil
}

func (s *Server) validateTags(tags []tag) error {
	if len(tags) > 8 {
		return errors.New("at most 8 userTags are allowed")
	}
	seen := map[string]bool{}
	for _, t := range tags {
		reserved := strings.HasPrefix(t.Key, "CCE-") || strings.HasPrefix(t.Key, "__type_baremetal")
		if seen[t.Key] || reserved || s.quirks.RefusesSlashInTags && strings.Contains(t.Key, "/") {
			return fmt.Errorf("tag key %s is not allowed", t.Key)
		}
		seen[t.Key] = true
	}
	return nil
}

func (e extendParam) validate(flavor Flavor) error {
	_, preErr := base64.StdEncoding.DecodeString(e.PreInstall)
	_, postErr := base64.StdEncoding.DecodeString(e.PostInstall)
	switch {
	case preErr != nil || postErr != nil:
		return errors.New("the install scripts must be in base64")
	case len(e.PreInstall)+len(e.PostInstall) > 10240:
		return errors.New("the install scripts exceed 10240 characters")
	case e.MaxPods != 0 && (e.MaxPods < 16 || e.MaxPods > 256):
		return errors.New("maxPods must be 16 to 256")
	case e.KubeCPU+e.SystemCPU >= flavor.VCPUs*500:
		return errors.New("less than half of the CPU may be reserved")
	}
	return nil
}
