package huawei

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	soldOutCode    = "CCE_CM.0021"
	soldOutMessage = "Insufficient resources: the flavor is sold out in this availability zone"
)

func (s *Server) createNode(r request) Reply {
	s.creates = append(s.creates, r.body)
	switch s.refusal {
	case iaas.Quota:
		return s.refuse(http.StatusBadRequest, "CCE.01400009", "Insufficient CPU quota")
	case iaas.Balance:
		return s.refuse(http.StatusForbidden, "CCE.01403002", "The account is restricted")
	case iaas.Throttle:
		return s.refuse(http.StatusTooManyRequests, "APIGW.0308", "The throttling threshold has been reached")
	}
	var requested nodeBody
	if err := json.Unmarshal(r.body, &requested); err != nil {
		return s.badRequest("%v", err)
	}
	spec := requested.Spec
	i := slices.IndexFunc(s.flavors, func(f Flavor) bool { return f.Name == spec.Flavor })
	if i < 0 || !knownZone(spec.Zone) {
		return s.badRequest("flavor %q or az %q does not exist", spec.Flavor, spec.Zone)
	}
	flavor := s.flavors[i]
	if err := s.validate(requested, flavor); err != nil {
		return s.badRequest("%v", err)
	}
	if refusal := cmp.Or(s.checkReferences(spec), s.checkQuotas(spec, flavor)); refusal.Status != 0 {
		return refusal
	}
	return s.place(requested, flavor)
}

// place makes the node of a valid create call, if its zone and its subnets have room.
func (s *Server) place(requested nodeBody, flavor Flavor) Reply {
	spec := requested.Spec
	soldOut := s.soldOut[placement{spec.Flavor, spec.Zone}] || !flavor.onSale(spec.Zone)
	switch {
	case s.turbo && cmp.Or(flavor.Specs[subENIs], "0") == "0":
		return s.refuse(http.StatusBadRequest, "CCE.01400025", "The sub-ENI quota of the flavor is 0")
	case soldOut && !s.quirks.SellsOutLate:
		return s.refuse(http.StatusConflict, soldOutCode, soldOutMessage)
	case s.quirks.RefusesDuplicateNames && slices.ContainsFunc(s.nodes, func(n *node) bool { return n.requested.Metadata.Name == requested.Metadata.Name }):
		return s.refuse(http.StatusConflict, "CCE.01409001", "The resource already exists")
	}
	cards, refusal := s.connect(spec.NICs)
	if cards == nil {
		return refusal
	}
	n := s.admit(requested, flavor, cards)
	body := s.render(n)
	if s.quirks.OmitsUID {
		body.Metadata.UID = ""
	}
	s.build(n, soldOut)
	return encode(http.StatusCreated, body)
}

func (s *Server) admit(requested nodeBody, flavor Flavor, cards []iaas.NIC) *node {
	spec := requested.Spec
	suffix := "-" + strings.ToLower(rand.Text()[:5])
	n := &node{
		uid: uuid.NewString(), name: cmp.Or(requested.Metadata.Name, "sandbox"+suffix), requested: requested,
		phase: "Build", job: s.startJob("CreateNode"), listedFrom: time.Now().Add(s.quirks.ListDelay),
	}
	n.job.resource = n.uid
	script, _ := base64.StdEncoding.DecodeString(spec.Extend.PostInstall)
	ip := cards[0].Address.Addr()
	join := &iaas.Join{NodeName: ip.String(), ProviderID: n.uid, NodeIP: ip, Script: string(script), Uninitialized: true}
	s.configureKubelet(join, spec, flavor)
	if spec.Hostname.Type == "cceNodeName" {
		join.NodeName = n.name + suffix
	}
	for _, t := range spec.Taints {
		join.Taints = append(join.Taints, v1alpha1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
	}
	if s.quirks.SuffixesNames {
		n.name = n.name[:min(len(n.name), 50)] + suffix
	}
	n.machine = iaas.Machine{
		ID: uuid.NewString(), Name: n.name, Flavor: spec.Flavor, Zone: spec.Zone,
		CPUs: flavor.VCPUs, MemoryMiB: flavor.MemoryMiB, DiskGiB: spec.RootVolume.Size, NICs: cards, Join: join, Architecture: flavor.Specs["ecs:instance_architecture"],
		Addons: iaas.Addons{Taints: []string{corev1.TaintNodeNetworkUnavailable}, Labels: iaas.ControllerLabels(Region, spec.Zone, spec.Flavor)},
	}
	if flavor.Specs["ecs:performancetype"] == "gpu" {
		n.machine.GPUs = 1
	}
	s.nodes = append(s.nodes, n)
	return n
}

// configureKubelet gives a node CCE's defaults for what the request leaves out.
func (s *Server) configureKubelet(join *iaas.Join, spec nodeSpec, flavor Flavor) {
	gib, pods := flavor.MemoryMiB/1024, int32(110)
	switch {
	case gib < 8:
		pods = 20
	case gib < 16:
		pods = 40
	case gib < 32:
		pods = 60
	case gib < 64:
		pods = 80
	}
	own, perPod := spec.Extend, map[bool]int32{true: 20, false: 5}[spec.Runtime.Name == "docker"]
	join.Reserved = fmt.Sprintf("cpu=%dm,memory=%dMi",
		cmp.Or(own.KubeCPU, iaas.ReservedMilliCPU(flavor.VCPUs))+own.SystemCPU, cmp.Or(own.KubeMemory, 500+perPod*pods)+cmp.Or(own.SystemMemory, 400+25*gib))
	if interfaces, _ := strconv.ParseInt(flavor.Specs[subENIs], 10, 32); s.turbo {
		pods = min(pods, int32(interfaces))
	}
	if join.MaxPods = cmp.Or(own.MaxPods, pods); len(spec.DataVolumes) > 0 {
		join.KubeletDiskGiB = spec.DataVolumes[0].Size
	}
}
