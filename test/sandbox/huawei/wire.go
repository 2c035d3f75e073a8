package huawei

// nodeBody is a node in a request or a reply.
type nodeBody struct {
	Kind       string     `json:"kind"`
	APIVersion string     `json:"apiVersion"`
	Metadata   metadata   `json:"metadata"`
	Spec       nodeSpec   `json:"spec"`
	Status     nodeStatus `json:"status"`
}

type metadata struct {
	Name    string            `json:"name,omitempty"`
	UID     string            `json:"uid,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Created string            `json:"creationTimestamp,omitempty"`
}

type nodeSpec struct {
	Flavor      string   `json:"flavor"`
	Zone        string   `json:"az"`
	OS          string   `json:"os,omitempty"`
	Count       int      `json:"count,omitempty"`
	BillingMode int      `json:"billingMode"`
	Login       login    `json:"login,omitzero"`
	RootVolume  volume   `json:"rootVolume"`
	DataVolumes []volume `json:"dataVolumes,omitempty"`
	Storage     *storage `json:"storage,omitempty"`
	NICs        nics     `json:"nodeNicSpec,omitzero"`
	Runtime     struct {
		Name string `json:"name"`
	} `json:"runtime,omitzero"`
	Hostname struct {
		Type string `json:"type"`
	} `json:"hostnameConfig,omitzero"`
	Labels map[string]string `json:"k8sTags,omitempty"`
	Taints []taint           `json:"taints,omitempty"`
	Tags   []tag             `json:"userTags,omitempty"`
	Extend extendParam       `json:"extendParam,omitzero"`
}

type login struct {
	KeyPair  string `json:"sshKey,omitempty"`
	Password *struct {
		Username string `json:"username"`
		Password string `json:"password"`
	} `json:"userPassword,omitempty"`
}

type volume struct {
	Size       int32  `json:"size"`
	Type       string `json:"volumetype"`
	IOPS       int32  `json:"iops,omitempty"`
	Throughput int32  `json:"throughput,omitempty"`
}

type storage struct {
	Selectors []selector     `json:"storageSelectors"`
	Groups    []storageGroup `json:"storageGroups"`
}

type selector struct {
	Name  string `json:"name"`
	Type  string `json:"storageType"`
	Match struct {
		Size       string `json:"size"`
		Type       string `json:"volumeType"`
		IOPS       string `json:"iops"`
		Throughput string `json:"throughput"`
		Count      string `json:"count"`
	} `json:"matchLabels"`
}

type storageGroup struct {
	Name      string   `json:"name"`
	Managed   bool     `json:"cceManaged"`
	Selectors []string `json:"selectorNames"`
	Spaces    []struct {
		Name    string `json:"name"`
		Size    string `json:"size"`
		LVM     lvm    `json:"lvmConfig"`
		Runtime lvm    `json:"runtimeConfig"`
	} `json:"virtualSpaces"`
}

type lvm struct {
	Type string `json:"lvType"`
	Path string `json:"path"`
}

type nics struct {
	Primary nic   `json:"primaryNic"`
	Extra   []nic `json:"extNics,omitempty"`
}

type nic struct {
	SubnetID string   `json:"subnetId,omitempty"`
	FixedIPs []string `json:"fixedIps,omitempty"`
	IPBlock  string   `json:"ipBlock,omitempty"`
}

type taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

type tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type extendParam struct {
	PreInstall   string `json:"alpha.cce/preInstall"`
	PostInstall  string `json:"alpha.cce/postInstall"`
	ImageID      string `json:"alpha.cce/NodeImageID"`
	Agency       string `json:"agency_name"`
	MaxPods      int32  `json:"maxPods"`
	KubeCPU      int32  `json:"kubeReservedCpu"`
	SystemCPU    int32  `json:"systemReservedCpu"`
	KubeMemory   int32  `json:"kubeReservedMem"`
	SystemMemory int32  `json:"systemReservedMem"`
}

type nodeStatus struct {
	Phase     string `json:"phase,omitempty"`
	JobID     string `json:"jobID,omitempty"`
	ServerID  string `json:"serverId,omitempty"`
	PrivateIP string `json:"privateIP,omitempty"`
}

type nodeList struct {
	Kind       string     `json:"kind"`
	APIVersion string     `json:"apiVersion"`
	Items      []nodeBody `json:"items,omitempty"`
	PageInfo   struct {
		Count      int    `json:"currentCount"`
		NextMarker string `json:"nextMarker,omitempty"`
	} `json:"pageInfo"`
}

type jobBody struct {
	Kind     string   `json:"kind"`
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Type       string    `json:"type"`
		ResourceID string    `json:"resourceID,omitempty"`
		SubJobs    []jobBody `json:"subJobs,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase  string `json:"phase"`
		Reason string `json:"reason,omitempty"`
	} `json:"status"`
}

type clusterBody struct {
	Kind     string   `json:"kind"`
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Flavor      string `json:"flavor"`
		HostNetwork struct {
			VPC    string `json:"vpc"`
			Subnet string `json:"subnet"`
		} `json:"hostNetwork"`
		ContainerNetwork struct {
			Mode string `json:"mode"`
		} `json:"containerNetwork"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}
