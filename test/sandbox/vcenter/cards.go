package vcenter

import (
	"slices"

	"github.com/vmware/govmomi/vim25/types"
)

// disconnectIfCustomized returns the clone that vCenter makes of a request: with a customization,
// the cards do not connect at power-on.
func disconnectIfCustomized(request *types.CloneVM_Task) *types.CloneVM_Task {
	if request.Spec.Customization == nil || request.Spec.Config == nil {
		return request
	}
	made, config := *request, types.MustDeepCopy(*request.Spec.Config)
	made.Spec.Config = &config
	for _, change := range config.DeviceChange {
		if card, ok := change.GetVirtualDeviceConfigSpec().Device.(types.BaseVirtualEthernetCard); ok {
			card.GetVirtualEthernetCard().Connectable = &types.VirtualDeviceConnectInfo{AllowGuestControl: true}
		}
	}
	return &made
}

// listVMsOfNetwork fills a network's vm property, which the simulator leaves empty, if read asks for it.
func (s *Server) listVMsOfNetwork(read types.PropertyFilterSpec) {
	network := read.ObjectSet[0].Obj
	if !slices.Contains([]string{"Network", "DistributedVirtualPortgroup", "OpaqueNetwork"}, network.Type) || !slices.Contains(read.PropSet[0].PathSet, "vm") {
		return
	}
	attached := []ref{}
	for _, vm := range s.VMs() {
		if slices.ContainsFunc(vm.NICs, func(nic NIC) bool { return nic.NetworkID == network.Value }) {
			attached = append(attached, vm.Reference())
		}
	}
	sim := s.context()
	if found := sim.Map.Get(network); found != nil {
		sim.Map.AtomicUpdate(sim, found, []types.PropertyChange{{Name: "vm", Val: attached}})
	}
}
