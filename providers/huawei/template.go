package huawei

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	passwordKey = "passwordHash"
	maxTaints   = 20
)

var sha512Crypt = regexp.MustCompile(`^\$6\$[^$\s]{1,16}\$[./0-9A-Za-z]{86}$`)

// template turns a group's settings and a request into CCE's description of a node. It does no I/O.
type template struct {
	// HuaweiCCE has its defaults filled in.
	v1alpha1.HuaweiCCE
	passwordHash string
}

// check refuses what CCE would refuse of any node of the group.
func (t template) check() error {
	if t.PasswordSecret != "" && !sha512Crypt.MatchString(t.passwordHash) {
		return invalid(v1alpha1.ReasonInvalidCredentials, "passwordSecret",
			`the key %s of the Secret %q is not a SHA-512 hash; store what "openssl passwd -6" prints`, passwordKey, t.PasswordSecret)
	}
	for i, tag := range t.Tags {
		for _, prefix := range []string{"CCE-", "__type_baremetal"} {
			if strings.HasPrefix(tag.Key, prefix) {
				return invalid(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("tags[%d].key", i), "keys that begin with %s belong to CCE; choose another", prefix)
			}
		}
	}
	_, _, err := t.hooks("")
	return cmp.Or(err, t.checkVolumes())
}

// nodeSpec returns the whole request except its interfaces.
func (t template) nodeSpec(req providers.CreateRequest) (*model.NodeSpec, error) {
	root, rootErr := t.rootVolume(req.Size)
	extend, kubeletErr := kubeletParams(req.Join.Kubelet, req.Size, t.KubernetesVolume.SizeInGb)
	pre, post, hookErr := t.hooks(req.Join.Script)
	if err := cmp.Or(t.check(), rootErr, kubeletErr, hookErr); err != nil {
		return nil, err
	}
	extend.AlphaCcePreInstall, extend.AlphaCcePostInstall = optional(pre), optional(post)
	extend.AlphaCceNodeImageID, extend.AgencyName = optional(string(t.ImageID)), optional(t.Agency)

	runtime := model.GetRuntimeNameEnum().CONTAINERD
	if t.Runtime == "docker" {
		runtime = model.GetRuntimeNameEnum().DOCKER
	}
	disks, layout := t.dataVolumes()
	return &model.NodeSpec{
		Flavor: req.Flavor, Az: req.Zone, Os: optional(t.OS), Count: new(int32(1)), BillingMode: new(model.GetNodeSpecBillingModeEnum().E_0),
		Login: t.login(), Runtime: &model.Runtime{Name: &runtime}, UserTags: t.userTags(), Taints: taints(req.Join.Taints),
		RootVolume: &root, DataVolumes: &disks, Storage: &layout,
		ExtendParam: &extend, WaitPostInstallFinish: optional(post != ""),
	}, nil
}

func (t template) login() *model.Login {
	if t.PasswordSecret == "" {
		return &model.Login{SshKey: &t.KeyPair}
	}
	return &model.Login{UserPassword: &model.UserPassword{Username: new("root"), Password: base64.StdEncoding.EncodeToString([]byte(t.passwordHash))}}
}

func (t template) userTags() (tags *[]model.UserTag) {
	for _, tag := range t.Tags {
		tags = new(append(value(tags), model.UserTag{Key: &tag.Key, Value: &tag.Value}))
	}
	return tags
}

// forbiddenTaints make CCE refuse the whole request.
var forbiddenTaints = []string{
	corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, "node.kubernetes.io/out-of-disk",
	corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
}

// taints returns those that CCE takes. The operator sets the rest once the Node is there.
func taints(wanted []v1alpha1.Taint) (taken *[]model.Taint) {
	enum := model.GetTaintEffectEnum()
	effects := map[corev1.TaintEffect]model.TaintEffect{
		corev1.TaintEffectNoSchedule:       enum.NO_SCHEDULE,
		corev1.TaintEffectPreferNoSchedule: enum.PREFER_NO_SCHEDULE,
		corev1.TaintEffectNoExecute:        enum.NO_EXECUTE,
	}
	for _, t := range wanted {
		if !slices.Contains(forbiddenTaints, t.Key) && len(value(taken)) < maxTaints {
			taken = new(append(value(taken), model.Taint{Key: t.Key, Value: optional(t.Value), Effect: effects[t.Effect]}))
		}
	}
	return taken
}
