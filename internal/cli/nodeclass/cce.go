package nodeclass

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/spec"
)

type cceSpec struct {
	Subnets []struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"subnetSelectorTerms"`
	Tags       map[string]string `json:"tags"`
	Kubelet    kubelet           `json:"kubelet"`
	ECSGroupID v1alpha1.CloudID  `json:"ecsGroupId"`
	Image      struct {
		Family string `json:"imsFamily"`
	} `json:"imsSelector"`
	Volumes struct {
		Root       cceVolume   `json:"root"`
		Kubernetes *cceVolume  `json:"k8s"`
		Users      []cceVolume `json:"users"`
	} `json:"blockDeviceMappings"`
	Runtime struct {
		Type string `json:"type"`
	} `json:"runtimeConfiguration"`
	Login struct {
		SSHKey   string `json:"sshKey"`
		Password struct {
			Username string `json:"username"`
			Password string `json:"password"`
		} `json:"userPassword"`
	} `json:"login"`
}

type cceVolume struct {
	Size       int32  `json:"volumeSize"`
	Type       string `json:"volumeType"`
	IOPS       int32  `json:"iops"`
	Throughput int32  `json:"throughput"`
}

func convertCCE(c *class) {
	var in cceSpec
	if !readSpec(c, &in, nil) {
		return
	}
	architectures := c.allowed(corev1.LabelArchStable, "amd64", "arm64")
	cce := &v1alpha1.HuaweiCCE{
		Region:            v1alpha1.Name(c.given(c.opts.Region, "region", "the cluster's region, or pass --region")),
		ClusterID:         v1alpha1.CloudID(c.given(c.opts.Cluster, "clusterID", "the cluster's ID, or pass --cloud-cluster")),
		CredentialsSecret: c.needsSecret("huawei", "the keys accessKey and secretKey; or set podIdentity instead"),
		Zones:             c.zones(), Architecture: architectures[0], ExtraArchitectures: architectures[1:],
		OS: in.Image.Family, Runtime: in.Runtime.Type, ECSGroupID: in.ECSGroupID, KeyPair: in.Login.SSHKey,
	}
	c.group.Spec.Provider.HuaweiCCE, c.capacityTypes = cce, []string{"on-demand"}
	const maxTags = 8
	for i, tag := range tagsOf(in.Tags) {
		if i < maxTags {
			cce.Tags = append(cce.Tags, tag)
		} else {
			c.drop("spec.tags."+tag.Key, "a NodeGroup on CCE has at most %d tags", maxTags)
		}
	}
	var subnets []string
	for _, term := range in.Subnets {
		subnets = append(subnets, cmp.Or(term.ID, term.Name))
	}
	cce.Subnets = converted[v1alpha1.ResourceName](spec.WithoutRepeats(subnets))

	const volumes = "spec.blockDeviceMappings."
	cce.RootVolume = c.cceVolume(volumes+"root", in.Volumes.Root).HuaweiVolumeType
	c.setDisk(volumes+"root.volumeSize", int64(in.Volumes.Root.Size)<<10)
	// That provider gives this disk the root volume's type by default.
	cce.KubernetesVolume = &v1alpha1.HuaweiVolume{SizeInGb: 100, HuaweiVolumeType: cce.RootVolume}
	if v := in.Volumes.Kubernetes; v != nil {
		cce.KubernetesVolume = new(c.cceVolume(volumes+"k8s", *v))
	}
	for i, v := range in.Volumes.Users {
		cce.UserVolumes = append(cce.UserVolumes, v1alpha1.HuaweiUserVolume{HuaweiVolume: c.cceVolume(fmt.Sprintf("%susers[%d]", volumes, i), v)})
	}
	if password := in.Login.Password.Password; password != "" {
		cce.PasswordSecret = c.passwordSecret(password)
	}
	c.setKubelet(in.Kubelet)
}

func (c *class) cceVolume(field string, v cceVolume) v1alpha1.HuaweiVolume {
	if v.Type == "SATA" {
		v.Type = "SAS"
		c.drop(field+".volumeType", "Huawei has retired SATA, so the disk is SAS")
	}
	return v1alpha1.HuaweiVolume{SizeInGb: v.Size, HuaweiVolumeType: v1alpha1.HuaweiVolumeType{Type: v.Type, IOPS: v.IOPS, Throughput: v.Throughput}}
}

// passwordSecret takes the password as CCE does: its hash, in base64.
func (c *class) passwordSecret(encoded string) v1alpha1.SecretName {
	const field = "spec.login.userPassword.password"
	name := c.group.Name + "-password"
	hash, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !strings.HasPrefix(string(hash), "$6$") {
		hash = []byte(bootstrap.Placeholder)
		c.drop(field, `it is no SHA-512 hash in base64; put what "openssl passwd -6" prints into the Secret %s`, name)
	} else {
		c.warn(field, "the output has its hash, in the Secret %s; keep that out of Git", name)
	}
	c.secrets = append(c.secrets, corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: c.opts.Namespace, Name: name},
		StringData: map[string]string{"passwordHash": strings.TrimSpace(string(hash))},
	})
	return v1alpha1.SecretName(name)
}

// withCCESeries adds the series that Huawei's provider counts to a category: the Kunpeng one, and ac to c.
func withCCESeries(categories []string) (series []string) {
	for _, category := range categories {
		if series = append(series, category, "k"+category); category == "c" {
			series = append(series, "ac")
		}
	}
	return series
}
