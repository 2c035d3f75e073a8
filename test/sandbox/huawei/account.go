package huawei

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Lookup is the kind of the calls that only read the account's key pairs, images, agencies, volume types, ports and quotas.
const Lookup iaas.Call = -2

// What the account has at first, beside KeyPair.
const (
	ImageID = "1a9e0000-0000-4000-8000-000000000001"
	Agency  = "nodes"
)

const (
	domainID = "d0d0d0d0d0d0d0d0d0d0d0d0d0d0d0d0"

	// These paths name no project.
	imagesPath   = "/v2/cloudimages"
	domainsPath  = "/v3/auth/domains"
	agenciesPath = "/v3.0/OS-AGENCY/agencies"
)

// Account is what a create call can refer to, and the limits that it must keep.
type Account struct {
	// SharedKeyPairs belong to the account, and only KPS shows them.
	KeyPairs, SharedKeyPairs []string
	Agencies                 []string
	Images                   []Image
	// VolumeTypes are by name.
	VolumeTypes map[string]VolumeType
	Quotas      Quotas
	// ClusterFlavor sets how many nodes the cluster takes.
	ClusterFlavor string
	// DeniesLookups answers 403 to all calls of the kind Lookup.
	DeniesLookups bool
}

// Image is a private image.
type Image struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	MinDisk int32  `json:"min_disk"`
	ARM     string `json:"__support_arm,omitempty"`
}

// VolumeType says where a type of disk exists, and where it is sold out.
type VolumeType struct{ Zones, SoldOut []string }

// Quotas are amounts of what the project may use. As a limit, zero is none.
type Quotas struct{ Servers, VCPUs, MemoryMiB, Disks, DiskGiB int32 }

func defaultAccount() Account {
	a := Account{
		KeyPairs: []string{KeyPair}, Agencies: []string{Agency}, Images: []Image{{ID: ImageID, Status: "active", MinDisk: 40}},
		VolumeTypes: map[string]VolumeType{}, ClusterFlavor: "cce.s2.xlarge",
	}
	for _, name := range []string{"SAS", "SSD", "GPSSD", "ESSD", "ESSD2", "GPSSD2"} {
		a.VolumeTypes[name] = VolumeType{Zones: []string{ZoneA, ZoneB}}
	}
	return a
}

// EditAccount changes the account. Nodes that exist are not affected.
func (s *Server) EditAccount(edit func(*Account)) { s.locked(func() { edit(&s.account) }) }

func (a Account) hasKeyPair(name string) bool {
	return slices.Contains(a.KeyPairs, name) || slices.Contains(a.SharedKeyPairs, name)
}

func (q *Quotas) add(spec nodeSpec, cpus, memoryMiB int32) {
	q.Servers, q.VCPUs, q.MemoryMiB = q.Servers+1, q.VCPUs+cpus, q.MemoryMiB+memoryMiB
	for _, v := range spec.volumes() {
		q.Disks, q.DiskGiB = q.Disks+1, q.DiskGiB+v.Size
	}
}

func (spec nodeSpec) volumes() []volume {
	return append([]volume{spec.RootVolume}, spec.DataVolumes...)
}

func (s *Server) usage() (used Quotas) {
	for _, n := range s.nodes {
		used.add(n.requested.Spec, n.machine.CPUs, n.machine.MemoryMiB)
	}
	return used
}

// checkReferences returns the refusal of a create call that names what the account lacks, or the zero Reply.
func (s *Server) checkReferences(spec nodeSpec) Reply {
	a, extend := s.account, spec.Extend
	usable := func(i Image) bool {
		return i.ID == extend.ImageID && i.Status == "active" && i.MinDisk <= spec.RootVolume.Size
	}
	switch {
	case spec.Login.KeyPair != "" && !a.hasKeyPair(spec.Login.KeyPair):
		return s.badRequest("key pair %s does not exist", spec.Login.KeyPair)
	case extend.ImageID != "" && !slices.ContainsFunc(a.Images, usable):
		return s.badRequest("image %s cannot be used", extend.ImageID)
	case extend.Agency != "" && !slices.Contains(a.Agencies, extend.Agency):
		return s.badRequest("agency %s does not exist", extend.Agency)
	}
	for _, v := range spec.volumes() {
		if t := a.VolumeTypes[v.Type]; !slices.Contains(t.Zones, spec.Zone) || slices.Contains(t.SoldOut, spec.Zone) {
			return s.badRequest("volumetype %s is not available in %s", v.Type, spec.Zone)
		}
	}
	return Reply{}
}

// checkQuotas returns the refusal of a create call that exceeds a limit, or the zero Reply.
func (s *Server) checkQuotas(spec nodeSpec, flavor Flavor) Reply {
	used, limits := s.usage(), s.account.Quotas
	used.add(spec, flavor.VCPUs, flavor.MemoryMiB)
	scale := map[string]int32{"small": 50, "medium": 200, "large": 1000, "xlarge": 2000}
	for _, q := range []struct {
		used, limit int32
		code, name  string
	}{
		{used.Servers, limits.Servers, "CCE.01400008", "server"},
		{used.VCPUs, limits.VCPUs, "CCE.01400009", "CPU"},
		{used.MemoryMiB, limits.MemoryMiB, "CCE.01400010", "memory"},
		{used.Disks, limits.Disks, "CCE.01400013", "volume"},
		{used.DiskGiB, limits.DiskGiB, "CCE.01400013", "volume"},
		{used.Servers, scale[s.account.ClusterFlavor[strings.LastIndex(s.account.ClusterFlavor, ".")+1:]], "CCE.01400014", "cluster node"},
	} {
		if q.limit > 0 && q.used > q.limit {
			return s.refuse(http.StatusBadRequest, q.code, "Insufficient %s quota", q.name)
		}
	}
	return Reply{}
}

func (s *Server) lookup(h handler) http.HandlerFunc {
	return s.api(Lookup, func(r request) Reply {
		if s.account.DeniesLookups {
			return s.refuse(http.StatusForbidden, "APIGW.0302", "The IAM user is not authorized to access the API")
		}
		return h(r)
	})
}

// wrap makes a reply that has one key.
func wrap[T any](status int, key string, body T) Reply {
	return encode(status, map[string]T{key: body})
}

type named struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

func (s *Server) showUserKeyPair(r request) Reply {
	name := r.PathValue("name")
	if !slices.Contains(s.account.KeyPairs, name) {
		return wrap(http.StatusNotFound, "itemNotFound", struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		}{http.StatusNotFound, "Keypair " + name + " not found"})
	}
	return wrap(http.StatusOK, "keypair", named{Name: name})
}

func (s *Server) showKeyPair(r request) Reply {
	name := r.PathValue("name")
	if !s.account.hasKeyPair(name) {
		return s.refuse(http.StatusNotFound, "KPS.4016", "The key pair does not exist")
	}
	return wrap(http.StatusOK, "keypair", named{Name: name})
}

func (s *Server) listImages(r request) Reply {
	id := r.URL.Query().Get("id")
	return wrap(http.StatusOK, "images", slices.DeleteFunc(append([]Image{}, s.account.Images...), func(i Image) bool { return id != "" && i.ID != id }))
}

func (*Server) listDomains(request) Reply {
	return wrap(http.StatusOK, "domains", []named{{ID: domainID, Name: "sandbox"}})
}

func (s *Server) listAgencies(r request) Reply {
	if r.URL.Query().Get("domain_id") != domainID {
		return s.refuse(http.StatusBadRequest, "IAM.0007", "Request parameter domain_id is invalid")
	}
	agencies := []named{}
	for _, name := range s.account.Agencies {
		if cmp.Or(r.URL.Query().Get("name"), name) == name {
			agencies = append(agencies, named{Name: name})
		}
	}
	return wrap(http.StatusOK, "agencies", agencies)
}

func (s *Server) listVolumeTypes(request) Reply {
	type item struct {
		Name  string            `json:"name"`
		Specs map[string]string `json:"extra_specs"`
	}
	items := []item{}
	for name, t := range s.account.VolumeTypes {
		items = append(items, item{name, map[string]string{
			"RESKEY:availability_zones": strings.Join(t.Zones, ","), "os-vendor-extended:sold_out_availability_zones": strings.Join(t.SoldOut, ","),
		}})
	}
	return wrap(http.StatusOK, "volume_types", items)
}

func (s *Server) showServerLimits(request) Reply {
	used, limits := s.usage(), s.account.Quotas
	return wrap(http.StatusOK, "absolute", map[string]int32{
		"maxTotalInstances": cmp.Or(limits.Servers, -1), "totalInstancesUsed": used.Servers,
		"maxTotalCores": cmp.Or(limits.VCPUs, -1), "totalCoresUsed": used.VCPUs,
		"maxTotalRAMSize": cmp.Or(limits.MemoryMiB, -1), "totalRAMUsed": used.MemoryMiB,
	})
}

func (s *Server) showVolumeQuotas(r request) Reply {
	if r.PathValue("target") != ProjectID || r.URL.Query().Get("usage") != "True" {
		return s.refuse(http.StatusBadRequest, "EVS.2001", "The target project or usage is not valid")
	}
	type quota struct {
		Limit int32 `json:"limit"`
		Used  int32 `json:"in_use"`
	}
	used, limits := s.usage(), s.account.Quotas
	return wrap(http.StatusOK, "quota_set", struct {
		ID        string `json:"id"`
		Volumes   quota  `json:"volumes"`
		GiB       quota  `json:"gigabytes"`
		PerVolume quota  `json:"per_volume_gigabytes"`
	}{ProjectID, quota{cmp.Or(limits.Disks, -1), used.Disks}, quota{cmp.Or(limits.DiskGiB, -1), used.DiskGiB}, quota{Limit: -1}})
}
