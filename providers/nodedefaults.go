package providers

// NodeDefaults are what a cloud or its image sets on a node whose kubelet settings leave it open. Zero means nothing.
type NodeDefaults struct {
	MaxPods                      int32
	KubeReserved, SystemReserved Reserved
	// MinDiskInMb is the smallest boot disk. KubeletDiskInMb is the size of the kubelet's own disk, if it has one.
	MinDiskInMb, KubeletDiskInMb int32
}

// Reserved is an amount that pods cannot use.
type Reserved struct{ MilliCPU, MemoryInMb, StorageInMb int32 }

// TieredMilliCPU is the reservation that EKS and CCE share: 6% of the first vCPU, 1% of the second, 0.5% of the next two, and 0.25% of the rest.
func TieredMilliCPU(vcpus int32) int32 {
	within := func(from, to int32) int32 { return max(min(vcpus, to)-from, 0) }
	return 60*within(0, 1) + 10*within(1, 2) + 5*within(2, 4) + 5*within(4, vcpus)/2
}
