package vcenter

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Hosts are those of the cluster that Pool is in.
var Hosts = []string{"DC0_C0_H0", "DC0_C0_H1", "DC0_C0_H2"}

// GPU is a device of a host. One with a profile is shared as vGPUs, and any other is passed through.
type GPU struct {
	Profile        string
	Vendor, Device uint16
}

// The GPUs that each of Hosts has at first.
var (
	SharedGPU      = GPU{Profile: "grid_a100-8c"}
	PassthroughGPU = GPU{Vendor: 0x10de, Device: 0x20f1}
)

// SetGPUs replaces a host's GPUs.
func (s *Server) SetGPUs(host string, gpus ...GPU) { inject(s, &s.faults.gpus, host, gpus) }

// QueryConfigTarget replaces the simulator's, whose hosts have no GPUs.
func (i *interceptor) QueryConfigTarget(request *types.QueryConfigTarget) soap.HasFault {
	var gpus []GPU
	if request.Host != nil {
		name := nameOf(i.server.context(), *request.Host)
		i.server.locked(func() { gpus = i.server.faults.gpus[name] })
	}
	target := &types.ConfigTarget{}
	for n, gpu := range gpus {
		if gpu.Profile != "" {
			target.SharedGpuPassthroughTypes = append(target.SharedGpuPassthroughTypes, types.VirtualMachinePciSharedGpuPassthroughInfo{Vgpu: gpu.Profile})
			continue
		}
		// The API has both IDs as signed numbers.
		device := types.HostPciDevice{Id: fmt.Sprintf("0000:%02x:00.0", n), VendorId: int16(gpu.Vendor), DeviceId: int16(gpu.Device)}
		target.PciPassthrough = append(target.PciPassthrough, &types.VirtualMachinePciPassthroughInfo{PciDevice: device})
	}
	return &methods.QueryConfigTargetBody{Res: &types.QueryConfigTargetResponse{Returnval: target}}
}

func (s *Server) withHost(name string, f func(*simulator.HostSystem)) {
	sim := s.context()
	for _, entity := range sim.Map.All("HostSystem") {
		if host, ok := entity.(*simulator.HostSystem); ok && host.Name == name {
			sim.WithLock(host, func() { f(host) })
		}
	}
}

// SetHostMaintenance puts a host into maintenance, or ends that.
func (s *Server) SetHostMaintenance(name string, on bool) {
	s.withHost(name, func(host *simulator.HostSystem) { host.Runtime.InMaintenanceMode = on })
}

// Unmount takes a datastore from a host.
func (s *Server) Unmount(name, datastore string) {
	s.withHost(name, func(host *simulator.HostSystem) {
		host.Datastore = slices.DeleteFunc(slices.Clone(host.Datastore), func(r ref) bool { return nameOf(s.context(), r) == datastore })
	})
}

// Rules returns, for each enabled anti-affinity rule, the names of its VMs. The simulator stores rules, and enforces none.
func (s *Server) Rules(ctx context.Context) (map[string][]string, error) {
	finder, err := s.Finder(ctx)
	if err != nil {
		return nil, err
	}
	clusters, err := finder.ClusterComputeResourceList(ctx, "*")
	rules := map[string][]string{}
	for _, cluster := range clusters {
		config, err := cluster.Configuration(ctx)
		if err != nil {
			return nil, err
		}
		for _, info := range config.Rule {
			if rule, ok := info.(*types.ClusterAntiAffinityRuleSpec); ok && *rule.Enabled {
				for _, r := range rule.Vm {
					vm, _ := s.ByID(r.Value)
					rules[rule.Name] = append(rules[rule.Name], vm.Name)
				}
			}
		}
	}
	return rules, err
}

// refusesRule reports whether a request has a rule that vCenter would not take.
func refusesRule(request *types.ReconfigureComputeResource_Task) bool {
	spec, _ := request.Spec.(*types.ClusterConfigSpecEx)
	return !request.Modify || spec == nil || slices.ContainsFunc(spec.RulesSpec, func(edit types.ClusterRuleSpec) bool {
		rule, ok := edit.Info.(*types.ClusterAntiAffinityRuleSpec)
		return ok && (len(rule.Vm) < 2 || len(rule.Name) > 80)
	})
}
