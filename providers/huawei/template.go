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
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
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
	root, rootErr := t.rootVolume(req)
	volumes, diskErr := t.userVolumes(req.Disks)
	extend, kubeletErr := kubeletParams(req.Join.Kubelet, req.Size, t.KubernetesVolume.SizeInGb)
	pre, post, hookErr := t.hooks(req.Join.Script)
	if err := cmp.Or(t.check(), rootErr, diskErr, kubeletErr, hookErr); err != nil {
		return nil, err
	}
	extend.AlphaCcePreInstall, extend.AlphaCcePostInstall = optional(pre), optional(post)
	extend.AlphaCceNodeImageID, extend.AgencyName = optional(string(t.ImageID)), optional(t.Agency)

	runtime := model.GetRuntimeNameEnum().CONTAINERD
	if t.Runtime == "docker" {
		runtime = model.GetRuntimeNameEnum().DOCKER
	}
	disks, layout := t.dataVolumes(volumes)
	return &model.NodeSpec{
		Flavor: req.Flavor, Az: req.Zone, Os: optional(t.OS), Count: new(int32(1)), BillingMode: new(model.GetNodeSpecBillingModeEnum().E_0),
		Login: t.login(), Runtime: &model.Runtime{Name: &runtime}, UserTags: t.userTags(), Taints: taints(req.Join.Taints),
		RootVolume: &root, DataVolumes: &disks, Storage: &layout, EcsGroupId: optional(string(t.ECSGroupID)),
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

// maxHooks is CCE's limit for both hooks together, after encoding.
const maxHooks = 10240

// hooks returns the two install hooks as CCE takes them. routes is the operator's own script, or empty.
func (t template) hooks(routes string) (pre, post string, err error) {
	pre = base64.StdEncoding.EncodeToString([]byte(t.PreInstall))
	post = base64.StdEncoding.EncodeToString([]byte(prepend(routes, t.PostInstall)))
	excess := len(pre) + len(post) - maxHooks
	if excess <= 0 {
		return pre, post, nil
	}
	field, parts := "postInstall", "preInstall and postInstall"
	if t.PostInstall == "" {
		field = "preInstall"
	}
	if routes != "" {
		parts = "preInstall, postInstall and the routes in spec.networks"
	}
	return "", "", invalid(v1alpha1.ReasonInvalidSpec, field, "%s total %d characters in base64, and CCE's limit is %d; shorten them by %d bytes, or have a script fetch the rest",
		parts, len(pre)+len(post), maxHooks, base64.StdEncoding.DecodedLen(excess))
}

// prepend runs first in a shell of its own, so that its options and its exit leave script as it would be alone.
func prepend(first, script string) string {
	if first == "" || script == "" {
		return first + script
	}
	var interpreter string
	if strings.HasPrefix(script, "#!") {
		interpreter, script, _ = strings.Cut(script, "\n")
		interpreter += "\n"
	}
	return interpreter + "sh -c '" + strings.ReplaceAll(first, "'", `'\''`) + "' </dev/null || exit\n" + script
}

const (
	minPods = 16
	maxPods = 256
	// pidMax is the kernel's limit, as CCE assumes it.
	pidMax = 1 << 22
)

// reservable is a resource that CCE reserves in whole units.
type reservable struct {
	key string
	// suffix is the unit, as a quantity writes it.
	suffix string
	// Both reservations together must be below limit, which is in units.
	limit   int32
	limitIs string
}

func kubeletParams(k v1alpha1.Kubelet, size v1alpha1.Size, volumeGiB int32) (p model.NodeExtendParam, err error) {
	if p.MaxPods = k.MaxPods; p.MaxPods != nil && (*p.MaxPods < minPods || *p.MaxPods > maxPods) {
		return p, invalidKubelet("maxPods", "CCE does not accept %d; use %d to %d", *p.MaxPods, minPods, maxPods)
	}
	kube, system := k.KubeReserved, k.SystemReserved
	cpu := reservable{"cpu", "m", size.VCPUs * 1000 / 2, "half of the node's CPU"}
	memory := reservable{"memory", "Mi", size.MemorySizeInMb, "the node's memory"}
	storage := reservable{"ephemeral-storage", "Gi", (volumeGiB + 1) / 2, "half of the group's kubernetesVolume"}
	pids := reservable{"pid", "", pidMax / 2, "half of the process IDs"}
	var errs [4]error
	p.KubeReservedCpu, p.SystemReservedCpu, errs[0] = cpu.count(kube.CPU, system.CPU)
	p.KubeReservedMem, p.SystemReservedMem, errs[1] = memory.count(kube.Memory, system.Memory)
	p.KubeReservedStorage, p.SystemReservedStorage, errs[2] = storage.count(kube.EphemeralStorage, system.EphemeralStorage)
	p.KubeReservedPid, p.SystemReservedPid, errs[3] = pids.count(kube.PID, system.PID)
	return p, cmp.Or(errs[:]...)
}

// count returns the two reservations in units, or nil for one that is left to CCE.
func (r reservable) count(kube, system *resource.Quantity) (kubeUnits, systemUnits *int32, err error) {
	if kubeUnits, err = r.units("kubeReserved", kube, r.limit); err != nil {
		return nil, nil, err
	}
	systemUnits, err = r.units("systemReserved", system, r.limit-value(kubeUnits))
	return kubeUnits, systemUnits, err
}

func (r reservable) units(field string, q *resource.Quantity, below int32) (*int32, error) {
	if q == nil {
		return nil, nil
	}
	field += "." + r.key
	// Comparing first keeps the arithmetic from overflowing.
	if q.Cmp(resource.MustParse(fmt.Sprint(below)+r.suffix)) >= 0 {
		return nil, invalidKubelet(field, "CCE needs kubeReserved and systemReserved together to be below %d%s, %s; reserve less", r.limit, r.suffix, r.limitIs)
	}
	unit := resource.MustParse("1" + r.suffix)
	n := q.MilliValue() / unit.MilliValue()
	if q.Cmp(resource.MustParse(fmt.Sprint(n)+r.suffix)) != 0 {
		return nil, invalidKubelet(field, "CCE reserves only multiples of %s, which %s is not; use %d%s", &unit, q, n+1, r.suffix)
	}
	return new(int32(n)), nil
}

func invalidKubelet(field, format string, args ...any) error {
	return message.Path("spec.kubelet").Invalidf(v1alpha1.ReasonInvalidSpec, field, format, args...)
}
