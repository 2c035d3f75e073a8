//go:build libvirt

package libvirt

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

// operator is the real manager, in a cluster of its own. No guest boots, so the tests register each Node themselves.
type operator struct {
	*WithT
	*sandbox.Cluster
	manager *sandbox.Manager
	log     *os.File
}

func newOperator(t *testing.T, provider v1alpha1.Provider, groupSpec string) *operator {
	return newInstalledOperator(t, (*sandbox.Cluster).InstallKustomize, provider, groupSpec)
}

func newInstalledOperator(t *testing.T, install func(*sandbox.Cluster, context.Context) error, provider v1alpha1.Provider, groupSpec string) *operator {
	o := &operator{WithT: newGomega(t), Cluster: must(sandbox.StartCluster(ctx, install)), log: must(os.Create(filepath.Join(t.TempDir(), "log")))}
	t.Cleanup(func() {
		o.manager.Kill()
		if log := must(os.ReadFile(o.log.Name())); t.Failed() {
			t.Logf("the end of the manager's log:\n%s", log[max(0, len(log)-6000):])
		}
		check(errors.Join(o.log.Close(), o.Stop()))
		if left := leftovers(); len(left) > 0 {
			t.Errorf("the hosts still have %q", left)
		}
	})
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Spec: v1alpha1.NodeGroupSpec{Provider: provider}}
	check(yaml.UnmarshalStrict([]byte("{bootstrap: {kubeadm: {}}, networks: [{network: lan, pools: [{from: 10.79.0.10, to: 10.79.0.20, prefixLength: 24}]}], timeouts: {shutdown: 1s}, "+groupSpec+"}"), &group.Spec))
	check(o.Client.Create(ctx, group))
	o.start()
	return o
}

func (o *operator) start() {
	o.manager = must(o.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), o.log, "--leader-elect=false", "--metrics-bind-address=0"))
}

func (o *operator) apply(name, spec string) {
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab", Size: smallest}}
	check(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &mn.Spec))
	check(o.Client.Create(ctx, mn))
}

func (o *operator) patch(kind, name, spec string) {
	must(o.Kubectl(ctx, "", "patch", kind, name, "--type=merge", "--patch=spec: {"+spec+"}"))
}

// status is empty once the object is gone.
func (o *operator) status(name string) v1alpha1.ManagedNodeStatus {
	var mn v1alpha1.ManagedNode
	check(client.IgnoreNotFound(o.Client.Get(ctx, client.ObjectKey{Name: name}, &mn)))
	return mn.Status
}

func reason(want string) OmegaMatcher {
	return HaveField("Conditions", ContainElement(HaveField("Reason", want)))
}

func (o *operator) await(name string, matcher OmegaMatcher) v1alpha1.ManagedNodeStatus {
	o.Eventually(o.status).WithArguments(name).Should(matcher)
	return o.status(name)
}

func (o *operator) register(name, providerID string) {
	check(o.Client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}))
	o.reportNode(name, corev1.ConditionTrue)
}

// reportNode writes the Node's status as a kubelet does after a boot.
func (o *operator) reportNode(name string, ready corev1.ConditionStatus) {
	must(o.Kubectl(ctx, "", "patch", "node", name, "--subresource=status",
		fmt.Sprintf(`--patch=status: {nodeInfo: {bootID: %q}, conditions: [{type: Ready, status: %q}]}`, uuid.NewString(), ready)))
}

// join waits until the machine runs, registers its Node, and waits until the user data is wiped.
func (o *operator) join(name string) v1alpha1.ManagedNodeStatus {
	status := o.await(name, HaveField("Phase", v1alpha1.PhaseJoining))
	o.register(name, status.ProviderID)
	o.Eventually(hostOf(status).Virsh).WithArguments(ctx, "dumpxml", name).Should(ContainSubstring(`wiped="true"`))
	return o.await(name, HaveField("Phase", v1alpha1.PhaseReady))
}

func (o *operator) delete(names ...string) {
	must(o.Kubectl(ctx, "", append([]string{"delete", "managednode", "--timeout=" + timeout.String()}, names...)...))
}

func hostOf(status v1alpha1.ManagedNodeStatus) *libvirtd.Host {
	return map[string]*libvirtd.Host{"a": hostA, "b": hostB}[status.Zone]
}

func poolFile(status v1alpha1.ManagedNodeStatus, name, suffix string) string {
	return filepath.Join(hostOf(status).PoolDir(), name+"-"+status.Machine.InstanceUID+".qcow2"+suffix)
}

func TestTheLifeOfANode(t *testing.T) {
	o := newOperator(t, providerOn(hostA.Spec()), "updatePolicy: InPlace, repair: {after: 1s}, cloudInit: 'password: hunter2'")
	o.apply("db", "networks: [{network: lan, address: 10.79.0.5/24, mac-address: '52:54:00:0a:0b:0c'}, {network: 'bridge:br0'}]")
	status := o.await("db", HaveField("Phase", v1alpha1.PhaseJoining))
	iso := func() string { return string(must(os.ReadFile(poolFile(status, "db", "-cidata.iso")))) }
	o.Expect(iso()).To(ContainSubstring("hunter2"))
	o.Expect(virsh(hostA, "domiflist", "db")).To(MatchRegexp(`lan +virtio +52:54:00:0a:0b:0c\n.*br0 +virtio +52:`))

	t.Log("A failed join is read from the console, with its token masked")
	report := base64.StdEncoding.EncodeToString([]byte("no route with abcdef.0123456789abcdef"))
	console := must(os.OpenFile(poolFile(status, "db", "-console.log"), os.O_APPEND|os.O_WRONLY, 0))
	must(fmt.Fprintf(console, "%s\x1b[2J\r\nmanagednode-report<kubeadm-join 1 %s>\r\nlogin: ", strings.Repeat("boot\n", 50_000), report))
	check(console.Close())
	o.patch("managednode", "db", "labels: [tier=db]")
	o.await("db", And(reason(v1alpha1.ReasonJoinFailed), HaveField("Message", HaveSuffix("no route with abcdef.***"))))

	t.Log("The join leaves the metadata, and no secret")
	o.register("db", status.ProviderID)
	o.Eventually(iso).ShouldNot(ContainSubstring("hunter2"))
	o.Expect(iso()).To(And(ContainSubstring("10.79.0.5/24"), Not(MatchRegexp(sandbox.SecretPattern().String())), Not(ContainSubstring("MIME"))))

	t.Log("A disk grows while the machine runs, and memory after a shutdown")
	running := virsh(hostA, "domid", "db")
	o.patch("managednode", "db", "diskSizeInMb: 2048")
	o.finishTask()
	o.await("db", And(HaveField("Size.DiskSizeInMb", int32(2048)), HaveField("Operation", BeNil())))
	o.Expect(virsh(hostA, "domid", "db")).To(Equal(running))
	for _, memory := range []int32{1024, 512} {
		o.patch("managednode", "db", fmt.Sprint("memorySizeInMb: ", memory))
		o.await("db", HaveField("Operation", HaveValue(HaveField("ResumedAt", Not(BeNil())))))
		o.reportNode("db", corev1.ConditionTrue)
		o.await("db", And(HaveField("Size.MemorySizeInMb", memory), HaveField("Operation", BeNil())))
		o.Expect(virsh(hostA, "dominfo", "db")).To(MatchRegexp(`Max memory: +%d KiB`, memory<<10))
	}

	t.Log("It starts again with its host")
	hostA.PowerOff()
	check(hostA.PowerOn(ctx))
	o.Eventually(hostA.Virsh).WithArguments(ctx, "domstate", "db").Should(Equal("running"))

	t.Log("An event tells of a power-off, and repair starts it")
	o.patch("nodegroup", "lab", "repair: null")
	o.await("db", reason(v1alpha1.ReasonMachineExists))
	virsh(hostA, "destroy", "db")
	o.Eventually(o.status, 5*time.Second).WithArguments("db").Should(reason(v1alpha1.ReasonMachineStopped))
	o.reportNode("db", corev1.ConditionUnknown)
	o.patch("managednode", "db", "deletionPolicy: Retain")
	o.patch("nodegroup", "lab", "repair: {after: 1s}")
	o.Eventually(hostA.Virsh).WithArguments(ctx, "domstate", "db").Should(Equal("running"))
	o.reportNode("db", corev1.ConditionTrue)

	t.Log("Retained, it is an orphan, and is taken back")
	o.delete("db")
	o.patch("nodegroup", "lab", "repair: null")
	o.Eventually(o.Kubectl).WithArguments(ctx, "", "get", "nodegroup/lab", "--output=jsonpath={.status.orphans}").Should(Equal(`["db"]`))
	o.apply("db", "")
	o.await("db", And(HaveField("Phase", v1alpha1.PhaseReady), HaveField("ProviderID", status.ProviderID)))

	t.Log("A deletion removes rotated logs, and spares another's disk")
	check(os.WriteFile(poolFile(status, "db", "-console.log.0"), nil, 0o600))
	virsh(hostA, "vol-create-as", libvirtd.Pool, "theirs", "1M")
	virsh(hostA, "attach-disk", "db", filepath.Join(hostA.PoolDir(), "theirs"), "vdc", "--config")
	o.delete("db")
	o.Expect(leftovers()).To(ConsistOf("theirs"))
	virsh(hostA, "vol-delete", "theirs", libvirtd.Pool)
}

func TestADetachedRootDiskIsNotDeleted(t *testing.T) {
	o := newOperator(t, providerOn(hostA.Spec()), "")
	o.apply("db", "")
	root := poolFile(o.join("db"), "db", "")
	virsh(hostA, "destroy db; detach-disk db vda --config")
	must(o.Kubectl(ctx, "", "delete", "managednode/db", "--wait=false"))
	o.await("db", HaveField("Message", ContainSubstring("is detached")))
	o.Expect(root).To(BeAnExistingFile())
	virsh(hostA, "attach-disk", "db", root, "vda", "--subdriver=qcow2", "--config")
	o.patch("managednode", "db", "labels: [try=again]")
	o.await("db", BeZero())
}

func TestAMachineWhoseQEMUHangsCanBeDeleted(t *testing.T) {
	o := newOperator(t, providerOn(hostA.Spec()), "")
	o.apply("db", "")
	o.join("db")
	check(hostA.Freeze("db"))
	o.Eventually(hostA.Log).Should(ContainSubstring("db is frozen"))
	must(o.Kubectl(ctx, "", "delete", "managednode/db", "--timeout=2m"))
}

func TestSeveralHosts(t *testing.T) {
	o := newOperator(t, providerOn(hostA.Spec(), hostB.Spec()), "")
	o.apply("pinned", "zone: b")
	o.Expect(o.join("pinned").Zone).To(Equal("b"))
	o.apply("free", "")
	o.Expect(o.join("free").Zone).To(Equal("a"), "the host with more free memory")
	o.apply("huge", "memorySizeInMb: 4194304")
	o.await("huge", And(reason(v1alpha1.ReasonOutOfCapacity), HaveField("Message", And(ContainSubstring("(host a)"), ContainSubstring("(host b)")))))
	o.delete("huge")

	t.Log("An unreachable host stalls only its own nodes, also after a restart")
	check(hostB.KillDaemon(ctx))
	o.await("pinned", And(HaveField("Phase", v1alpha1.PhaseReady), reason(v1alpha1.ReasonCloudUnavailable)))
	o.manager.Kill()
	o.start()
	must(o.Kubectl(ctx, "", "delete", "managednode/pinned", "--wait=false"))
	o.apply("third", "")
	o.Expect(o.join("third").Zone).To(Equal("a"))
	o.delete("free", "third")
	o.Expect(o.status("pinned")).To(And(HaveField("Phase", v1alpha1.PhaseDeleting), HaveField("Message", ContainSubstring("host b"))))

	t.Log("Nor does its machine count as gone if the name leads to another host, or is removed")
	elsewhere := hostA.Spec()
	for _, elsewhere.Name = range []v1alpha1.Name{"b", "a"} {
		o.patch("nodegroup", "lab", "provider: {libvirt: {hosts: ["+string(must(json.Marshal(elsewhere)))+"]}}")
		o.await("pinned", reason(v1alpha1.ReasonMachineInaccessible))
		o.Consistently(o.status, time.Second).WithArguments("pinned").Should(HaveField("Phase", v1alpha1.PhaseDeleting))
	}
	check(hostB.StartDaemon(ctx))
	o.patch("nodegroup", "lab", "provider: "+string(must(json.Marshal(providerOn(hostA.Spec(), hostB.Spec())))))
	o.await("pinned", BeZero())
}

func TestAdoption(t *testing.T) {
	// foreign defines a running domain that the operator did not create.
	foreign := func(name, volume string) string {
		id, file := uuid.NewString(), filepath.Join(t.TempDir(), "domain.xml")
		check(os.WriteFile(file, fmt.Appendf(nil, `<domain type="qemu"><name>%s</name><uuid>%s</uuid><memory unit="MiB">512</memory><os><type>hvm</type></os><devices>
			<disk type="volume"><source pool="default" volume="%s"/><driver type="qcow2"/><target dev="sda" bus="sata"/></disk></devices></domain>`, name, id, volume), 0o600))
		virsh(hostB, "define", file)
		return "libvirt://" + id
	}
	o := newOperator(t, providerOn(hostA.Spec(), hostB.Spec()), "allowAdoption: true")
	virsh(hostB, "vol-create-as", libvirtd.Pool, "old.qcow2", "1G", "--format=qcow2")
	old, template := foreign("old", "old.qcow2"), foreign("template", base)
	virsh(hostB, "start", "old")
	running := virsh(hostB, "domid", "old")
	for name, id := range map[string]string{"old": old, "template": template, "absent": "libvirt://" + uuid.NewString()} {
		o.register(name, id)
		o.apply(name, "networks: [{network: lan, dhcp: true}], deletionPolicy: Delete, providerID: '"+id+"'")
	}
	o.await("old", And(HaveField("Phase", v1alpha1.PhaseReady), HaveField("Zone", "b"), reason(v1alpha1.ReasonMatchesSpec)))
	o.Expect(virsh(hostB, "domid", "old")).To(Equal(running))
	o.await("template", And(reason(v1alpha1.ReasonCannotAdopt), HaveField("Message", ContainSubstring("other than the base volume"))))
	o.await("absent", And(reason(v1alpha1.ReasonCannotAdopt), HaveField("Message", ContainSubstring("no host of the group"))))

	t.Log("A domain that has a node's name, or a copy of its tag, is not the node's")
	copied := strings.NewReplacer(strings.TrimPrefix(old, "libvirt://")+"</uuid>", uuid.NewString()+"</uuid>", "<name>old<", "<name>copy<").Replace(virsh(hostB, "dumpxml", "--inactive", "old"))
	check(os.WriteFile(filepath.Join(hostB.Dir, "copy.xml"), []byte(copied), 0o600))
	virsh(hostB, "define", filepath.Join(hostB.Dir, "copy.xml"))
	o.apply("copy", "zone: b")
	o.await("copy", reason(v1alpha1.ReasonNameConflict))
	o.delete("old", "template", "absent", "copy")
	o.Expect(leftovers()).To(ConsistOf("template", "copy"))
	virsh(hostB, "undefine template; undefine copy")
}
