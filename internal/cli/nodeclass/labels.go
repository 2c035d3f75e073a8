package nodeclass

import (
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// labelNames has our name for each label of those providers that we have too. The Karpenter plugin's tests read this list.
var labelNames = map[string]string{
	"karpenter.bizflycloud.com/node-category":  "category",
	"karpenter.bizflycloud.com/disk-type":      "disk-type",
	"karpenter.bizflycloud.com/network-plan":   "network-plan",
	"karpenter.k8s.aws/instance-cpu":           "instance-cpu",
	"karpenter.k8s.aws/instance-memory":        "instance-memory",
	"karpenter.k8s.aws/instance-family":        "instance-family",
	"karpenter.k8s.aws/instance-category":      "instance-series",
	"karpenter.k8s.aws/instance-generation":    "instance-generation",
	"karpenter.k8s.aws/instance-size":          "instance-size",
	"karpenter.k8s.aws/instance-gpu-name":      "gpu-type",
	"karpenter.k8s.aws/instance-gpu-count":     "gpu-count",
	"karpenter.k8s.huawei/instance-cpu":        "instance-cpu",
	"karpenter.k8s.huawei/instance-memory":     "instance-memory",
	"karpenter.k8s.huawei/instance-family":     "instance-family",
	"karpenter.k8s.huawei/instance-category":   "instance-series",
	"karpenter.k8s.huawei/instance-generation": "instance-generation",
	"karpenter.k8s.huawei/instance-size":       "instance-size",
}

// labelAdvice says what to do about some of the others.
var labelAdvice = map[string]string{
	"karpenter.bizflycloud.com/os-type":     "for Flatcar, end the NodeGroup's kubernetesVersion with .flatcar",
	"karpenter.k8s.aws/instance-hypervisor": "every instance is a Nitro instance",
}

// ourKey returns the key to use in a key's place. It returns false for one of those providers' that our nodes do not have.
func ourKey(key string) (string, bool) {
	if name, known := labelNames[key]; known {
		return v1alpha1.Group + "/" + name, true
	}
	domain, _, _ := strings.Cut(key, "/")
	return key, domain != "karpenter.bizflycloud.com" && !strings.HasPrefix(domain, "karpenter.k8s.") && domain != "topology.k8s.aws"
}
