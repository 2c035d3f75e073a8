package bizfly

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// CreateRequest is an item of a create's body.
type CreateRequest struct {
	Name     string `json:"name"`
	Flavor   string `json:"flavor"`
	Category string `json:"type"`
	Zone     string `json:"availability_zone"`
	OS       struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	} `json:"os"`
	RootDisk    Disk              `json:"rootdisk"`
	DataDisks   []Disk            `json:"datadisks"`
	SSHKey      string            `json:"sshkey"`
	Password    *bool             `json:"password"`
	BillingPlan string            `json:"billing_plan"`
	NetworkPlan string            `json:"network_plan"`
	WAN         bool              `json:"is_created_wan"`
	IPv6        bool              `json:"ipv6"`
	VPCs        []string          `json:"vpc_network_ids"`
	Ports       []string          `json:"network_interfaces"`
	Firewalls   []string          `json:"firewalls"`
	UserData    string            `json:"user_data"`
	Metadata    map[string]string `json:"metadata"`
	Quantity    int               `json:"quantity"`
}

// Disk is a disk in a CreateRequest.
type Disk struct {
	Size       int32  `json:"size"`
	Type       string `json:"type"`
	VolumeType string `json:"volume_type"`
}

func (d Disk) typed() bool {
	return d.VolumeType == "" && (d.Type == "SSD" || d.Type == "HDD") || d.Type == "" && slices.Contains(volumeTypes, d.VolumeType)
}

// decodeCreate fills in what a careless client would not want, for the fields that it leaves out.
func decodeCreate(body []byte) (CreateRequest, bool) {
	o := CreateRequest{WAN: true, BillingPlan: "saving_plan", NetworkPlan: networkPlans[0], Quantity: 1}
	var items []json.RawMessage
	if json.Unmarshal(body, &items) != nil || len(items) != 1 {
		return o, false
	}
	decoder := json.NewDecoder(bytes.NewReader(items[0]))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&o)
	return o, err == nil && o.Name != "" && o.Password != nil && o.Quantity == 1
}

var refusals = map[iaas.Refusal]reply{
	iaas.Quota:    refuse(http.StatusForbidden, "Vượt quá hạn mức tài nguyên"),
	iaas.Balance:  refuse(http.StatusPaymentRequired, "Số dư không đủ"),
	iaas.Throttle: refuse(http.StatusTooManyRequests, "Quá nhiều yêu cầu"),
}

// NoHost is the fake's message for a create call that it cannot supply.
const NoHost = "Không tìm thấy máy chủ vật lý phù hợp"

func (s *Server) createServer(r request) reply {
	if refusal, refused := refusals[s.faults.refusal]; refused {
		return refusal
	}
	o, valid := decodeCreate(r.body)
	if !valid {
		return malformed()
	}
	f := findFlavor(o.Flavor, o.Category)
	flaw := cmp.Or(flawInChoice(o, f, r.region), flawInData(o), s.flawInNetworks(o, r.region))
	soldOut := flaw == "" && s.faults.soldOut[offer{f.Name, o.Zone}]
	switch {
	case flaw != "" && !s.quirks.RejectsLate:
		return refuse(cmp.Or(s.quirks.RejectStatus, http.StatusBadRequest), "%s", flaw)
	case soldOut && s.quirks.SellsOutAtOnce:
		return refuse(http.StatusConflict, NoHost)
	}
	t := s.newTask("create_server")
	if flaw != "" {
		t.fail(flaw)
	} else {
		s.build(t, &server{id: uuid.NewString(), region: r.region, spec: o, flavor: f}, soldOut)
	}
	answer := accepted(struct {
		Tasks []string `json:"task_id"`
	}{[]string{t.id}})
	answer.dropped, s.faults.loseReply = s.faults.loseReply, false
	return answer
}

func flawInChoice(o CreateRequest, f *flavor, region string) string {
	switch {
	case f == nil || f.Category != o.Category:
		return fmt.Sprintf("Không có flavor %s loại %s", o.Flavor, o.Category)
	case !slices.Contains(zones[region], o.Zone):
		return "Không có vùng " + o.Zone
	case !slices.Contains(billingPlans, o.BillingPlan) || !slices.Contains(networkPlans, o.NetworkPlan) || !f.soldAs(o.Zone, o.BillingPlan):
		return "Gói cước không hợp lệ"
	case o.OS.Type != "image" || !bootable(o, f):
		return "Không có image " + o.OS.ID
	case o.SSHKey != "" && o.SSHKey != SSHKey:
		return "Không có khóa " + o.SSHKey
	case !validRootDisk(o, region) || slices.ContainsFunc(o.DataDisks, func(d Disk) bool { return !d.typed() }):
		return "Ổ đĩa không hợp lệ"
	}
	return ""
}

func validRootDisk(o CreateRequest, region string) bool {
	d := o.RootDisk
	exact := cmp.Or(d.VolumeType, strings.ToUpper(o.Category)+"-"+d.Type+"1")
	return d.Size >= 20 && d.Size <= MaxDiskGiB && d.typed() && slices.Contains(zonesOfVolumeType(exact, region), o.Zone)
}

// flawInData applies stock Nova's limits.
func flawInData(o CreateRequest) string {
	if base64.StdEncoding.EncodedLen(len(o.UserData)) > 65535 {
		return "User data quá dài"
	}
	for key, value := range o.Metadata {
		if key == "" || len(key) > 255 || len(value) > 255 {
			return "Metadata không hợp lệ"
		}
	}
	return ""
}

func (s *Server) flawInNetworks(o CreateRequest, region string) string {
	switch {
	case slices.ContainsFunc(o.VPCs, func(id string) bool { return findVPC(id) == nil }):
		return "Không có VPC"
	case slices.ContainsFunc(o.Firewalls, unknownFirewall):
		return "Không có firewall"
	}
	for _, id := range o.Ports {
		if p := s.port(id); p == nil || p.region != region || p.server != nil {
			return "Không dùng được cổng " + id
		}
	}
	return ""
}

// build makes the root volume at once, and the server only after half the build time.
func (s *Server) build(t *task, vm *server, soldOut bool) {
	vanishes, breaks := soldOut, false
	if len(s.faults.failures) > 0 {
		vanishes, breaks = soldOut || s.faults.failures[0] == iaas.Vanishes, s.faults.failures[0] == iaas.Errors
		s.faults.failures = s.faults.failures[1:]
	}
	vm.root = s.addVolume(&volume{region: vm.region, name: vm.spec.Name + "_rootdisk", size: vm.spec.RootDisk.Size, image: vm.spec.OS.ID})
	half := s.faults.buildTime / 2
	s.after(half, func() {
		// A port or the volume may have been taken or deleted meanwhile.
		if flaw := s.flawInNetworks(vm.spec, vm.region); vanishes || flaw != "" || s.volume(vm.root.id) == nil {
			if s.quirks.RollsBackVolume {
				s.removeVolume(vm.root)
			}
			t.fail(cmp.Or(flaw, NoHost))
			return
		}
		vm.created, vm.updated, vm.status, vm.taskState = s.now(), s.now(), statusBuild, "spawning"
		s.servers = append(s.servers, vm)
		// Nova attaches nothing to a server for which it finds no host.
		if !breaks {
			s.equip(vm)
		}
		s.after(half, func() {
			switch {
			case s.server(vm.id) == nil:
				t.fail("Máy chủ đã bị xóa")
			case breaks:
				s.settle(vm, statusError)
				t.fail(NoHost)
			default:
				s.settle(vm, statusActive)
				t.finish(s.view(vm))
			}
		})
	})
}

func (s *Server) equip(vm *server) {
	vm.root.server, vm.root.attachedOnce = vm, true
	for i, d := range vm.spec.DataDisks {
		s.addVolume(&volume{region: vm.region, name: fmt.Sprintf("%s_datadisk%d", vm.spec.Name, i), size: d.Size, server: vm})
	}
	for _, id := range vm.spec.Ports {
		s.port(id).plug(vm)
	}
	for _, id := range vm.spec.VPCs {
		s.addPort(&port{region: vm.region, vpc: findVPC(id), automatic: true}).plug(vm)
	}
	if s.quirks.FirewallsReachLAN {
		for _, p := range vm.ports {
			p.guard(vm.spec.Firewalls)
		}
	}
	mac := s.nextMAC()
	vm.wan = iaas.NIC{MAC: mac, Address: netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, byte(1 + s.serial>>8), byte(s.serial)}), 15)}
}
