//go:build openstack

package openstack

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

// operator is the real manager, in a cluster of its own.
type operator struct {
	*WithT
	*sandbox.Cluster
	fleet   *guest.Fleet
	manager *sandbox.Manager
	log     *os.File
	revoke  func()
}

// newOperator lays YAML over the provider's settings, and over the rest of the group's spec.
func newOperator(t *testing.T, openstack, spec string) *operator {
	o := &operator{WithT: newGomega(t), Cluster: must(sandbox.StartCluster(ctx, (*sandbox.Cluster).InstallKustomize)), log: must(os.Create(filepath.Join(t.TempDir(), "log")))}
	o.fleet = must(guest.Start(o.Config, clock.RealClock{}))
	t.Cleanup(func() {
		log := must(os.ReadFile(o.log.Name()))
		if t.Failed() {
			t.Logf("the end of the manager's log:\n%s", log[max(0, len(log)-6000):])
			_, _ = o.Kubectl(ctx, "", "delete", "managednodes", "--all", "--timeout=1m") // This spares the next test.
		}
		o.manager.Kill()
		o.fleet.Stop()
		check(errors.Join(o.log.Close(), o.Stop()))
		o.Expect(sandbox.SecretPattern(password, "gAAAAA").Find(log)).To(BeEmpty(), "the log has a secret")
		o.Expect(leftovers()).To(BeEmpty())
	})
	runGuests(t, o.fleet.Hosted())
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "openstack"}}
	secret.Data, o.revoke = newCredential()
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Spec: v1alpha1.NodeGroupSpec{Provider: settings()}}
	check(yaml.UnmarshalStrict(fmt.Appendf(nil, "{provider: {openstack: {%s}}, bootstrap: {kubeadm: {}}, networks: [{network: lan}], rollout: {minReady: 0s}, %s}", openstack, spec), &group.Spec))
	check(errors.Join(o.Client.Create(ctx, secret), o.Client.Create(ctx, group)))
	o.start()
	return o
}

func (o *operator) start() {
	o.manager = must(o.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), o.log, "--leader-elect=false", "--metrics-bind-address=0"))
}

// restart also ends every back-off.
func (o *operator) restart() {
	o.manager.Kill()
	o.start()
}

func (o *operator) apply(name, spec string) {
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}}
	check(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &mn.Spec))
	check(o.Client.Create(ctx, mn))
}

func (o *operator) patch(kind, name, spec string) {
	must(o.Kubectl(ctx, "", "patch", kind, name, "--type=merge", "--patch=spec: {"+spec+"}"))
}

func (o *operator) delete(names ...string) {
	must(o.Kubectl(ctx, "", append([]string{"delete", "managednode", "--timeout=" + timeout.String()}, names...)...))
}

func (o *operator) status(name string) v1alpha1.ManagedNodeStatus {
	var mn v1alpha1.ManagedNode
	check(o.Client.Get(ctx, client.ObjectKey{Name: name}, &mn))
	return mn.Status
}

func (o *operator) await(name string, matchers ...OmegaMatcher) (status v1alpha1.ManagedNodeStatus) {
	o.Eventually(func() v1alpha1.ManagedNodeStatus { status = o.status(name); return status }).Should(And(matchers...))
	return status
}

var atRest = And(HaveField("Phase", v1alpha1.PhaseReady), HaveField("Operation", BeNil()), HaveField("Update", BeNil()))

func says(reason, text string) OmegaMatcher {
	return HaveField("Conditions", ContainElement(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(text)))))
}

func serverID(status v1alpha1.ManagedNodeStatus) string {
	return strings.TrimPrefix(status.ProviderID, "openstack:///")
}

func TestTheLifeOfANode(t *testing.T) {
	o := newOperator(t, "bootFromVolume: true, volumeTypes: [slow, fast], securityGroups: [nodes], allowedAddressPairs: [10.244.0.0/16], floatingIPNetwork: public", "updatePolicy: Replace")
	const disks = "disks: [{name: data, size: %dGi, type: fast, filesystem: ext4, mountPath: /data}]"
	o.apply("db", fmt.Sprintf(disks, 1)+", networks: [{network: lan, addresses: [10.10.0.80/24, 'fd00:10::80/64']}, {network: storage, routes: [{to: 172.30.0.0/16, via: 10.20.0.253}]}]")
	first := o.await("db", atRest)
	guest := o.fleet.State(serverID(first))
	o.Expect(guest.KubeletArgs).To(And(HaveKeyWithValue("node-ip", "10.10.0.80,fd00:10::80"), HaveKeyWithValue("provider-id", first.ProviderID)))
	o.Expect(guest.Disks).To(HaveKey("data"))
	o.Expect(servers()).To(ConsistOf(And(HaveField("Name", "db"), HaveField("ConfigDrive", "True"))))
	o.Expect(portsOf(serverID(first))).To(ConsistOf(
		And(HaveField("FixedIPs", HaveLen(2)), HaveField("SecurityGroups", HaveLen(1)), HaveField("Pairs", ConsistOf(HaveField("Address", "10.244.0.0/16")))),
		And(HaveField("FixedIPs", HaveLen(1)), HaveField("SecurityGroups", BeEmpty()))))
	o.Expect(volumes()).To(ConsistOf(HaveField("Type", "slow"), HaveField("Type", "fast")))
	o.Expect(leftovers()).To(ContainElement(HavePrefix("floating IP")))

	t.Log("Both disks grow while it runs, and it gets another flavor in a reboot")
	o.patch("managednode", "db", "diskSizeInMb: 12288, "+fmt.Sprintf(disks, 2))
	o.await("db", atRest, HaveField("Size.DiskSizeInMb", int32(12288)))
	o.Expect(volumes()).To(ConsistOf(HaveField("Size", 12), HaveField("Size", 2)))
	o.Expect(o.fleet.State(serverID(first)).Boots).To(Equal(1))
	o.patch("managednode", "db", "vcpus: 3")
	o.await("db", atRest, HaveField("MachineType", "medium"), HaveField("ProviderID", first.ProviderID))
	o.Expect(servers()).To(ConsistOf(And(HaveField("Status", "ACTIVE"), HaveField("Flavor.VCPUs", int32(4)))))

	t.Log("A replacement keeps the address and the data disk, and spares a volume that Nova would delete")
	theirs := member.create(cinder+"/volumes", `{"volume": {"name": "theirs", "size": 1}}`)
	o.Eventually(volumes).Should(ContainElement(And(HaveField("ID", theirs), HaveField("Status", "available"))))
	member.do(http.MethodPost, nova+"/servers/"+serverID(first)+"/os-volume_attachments", `{"volumeAttachment": {"volumeId": %q, "delete_on_termination": true}}`, theirs)
	o.Eventually(volumes).Should(ContainElement(And(HaveField("ID", theirs), HaveField("Status", "in-use"))))
	o.patch("nodegroup", "lab", "provider: {openstack: {image: other-2}}")
	second := o.await("db", atRest, HaveField("ProviderID", Not(BeElementOf("", first.ProviderID))))
	o.Expect(second.Addresses).To(ContainElement("10.10.0.80"))
	o.Expect(o.fleet.State(serverID(second)).Disks).To(Equal(guest.Disks))
	o.Expect(volumes()).To(ConsistOf(HaveField("ID", first.Disks[0].ID), HaveField("ID", theirs), HaveField("Name", "")))
	member.do(http.MethodDelete, cinder+"/volumes/"+theirs, "")

	t.Log("A locked server says so, and a deletion leaves only the retained disk")
	member.do(http.MethodPost, nova+"/servers/"+serverID(second)+"/action", `{"lock": null}`)
	must(o.Kubectl(ctx, "", "delete", "managednode/db", "--wait=false"))
	o.await("db", says(v1alpha1.ReasonDeletionProtected, "openstack server unlock"))
	member.do(http.MethodPost, nova+"/servers/"+serverID(second)+"/action", `{"unlock": null}`)
	o.restart()
	o.delete("db")
	o.Expect(leftovers()).To(ConsistOf(MatchRegexp("^volume db_data_.* available$")))
	member.do(http.MethodDelete, cinder+"/volumes/"+first.Disks[0].ID, "")
}

func TestALostReplyAndSmallPages(t *testing.T) {
	o := newOperator(t, "", "")
	creates := gateway.creates.Load()
	gateway.loseReply()
	o.apply("web-1", "")
	o.Eventually(servers).Should(HaveLen(1))
	o.restart()
	names := []string{"web-1", "web-10", "web-11", "web-12", "web-13"}
	for _, name := range names[1:] {
		o.apply(name, "")
	}
	for _, name := range names {
		o.await(name, atRest)
	}
	o.Expect(servers()).To(HaveLen(5))
	o.Expect(gateway.creates.Load() - creates).To(BeEquivalentTo(5))

	t.Log("After a restart, each is found on its page")
	o.restart()
	o.patch("managednode", "web-1", "labels: [a=b]")
	o.Eventually(o.Kubectl).WithArguments(ctx, "", "get", "nodes", "--selector=a=b").Should(ContainSubstring("web-1"))
	o.delete("web-1")
	o.Expect(servers()).To(HaveLen(4))
	for _, name := range names[1:] {
		o.Expect(o.status(name)).To(And(atRest, says(v1alpha1.ReasonMachineExists, "")))
	}
	o.delete(names[1:]...)
}

func TestRefusalsAreToldApartAndLeaveNothing(t *testing.T) {
	o := newOperator(t, "bootFromVolume: true, floatingIPNetwork: public", "")
	refused := func(name, spec, reason, text string) {
		o.apply(name, spec)
		o.await(name, says(reason, text))
		o.Eventually(leftovers).Should(BeEmpty(), "while the node waits")
		o.delete(name)
		o.restart()
	}
	for _, quota := range []struct{ url, body, says string }{
		{nova + "/os-quota-sets/", `{"quota_set": {"cores": %d}}`, "Quota exceeded for cores"},
		{neutron + "/quotas/", `{"quota": {"floatingip": %d}}`, "floatingip"},
		{cinder + "/os-quota-sets/", `{"quota_set": {"gigabytes": %d}}`, "quota"},
	} {
		t.Log("Quota:", quota.body)
		admin.do(http.MethodPut, quota.url+project, quota.body, 0)
		func() {
			defer admin.do(http.MethodPut, quota.url+project, quota.body, -1)
			refused("a", "", v1alpha1.ReasonQuotaExceeded, quota.says)
		}()
	}
	refused("big", "machineType: too-big", v1alpha1.ReasonSoldOut, "No valid host")
	refused("gateway", "networks: [{network: lan, address: 10.10.0.1/24}]", v1alpha1.ReasonInvalidNetwork, "is the gateway")
	// Nova knows no such device.
	refused("gpu", "gpus: {type: t4}", v1alpha1.ReasonInvalidSpec, "PCI alias t4")
}

func TestARevokedCredential(t *testing.T) {
	o := newOperator(t, "", "repair: {after: 1s}")
	o.apply("a", "")
	first := o.await("a", atRest)
	o.revoke()
	o.await("a", says(v1alpha1.ReasonInvalidCredentials, "HTTP 404"), HaveField("Phase", v1alpha1.PhaseReady), HaveField("ProviderID", first.ProviderID))
	must(o.Kubectl(ctx, "", "delete", "managednode/a", "--wait=false"))
	o.restart()
	o.await("a", says(v1alpha1.ReasonInvalidCredentials, "may own a machine"))
	o.Expect(servers()).To(ConsistOf(HaveField("Status", "ACTIVE")))

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "openstack"}}
	secret.Data, _ = newCredential()
	check(o.Client.Update(ctx, secret))
	o.Eventually(o.Kubectl).WithArguments(ctx, "", "get", "managednodes", "--output=name").Should(BeEmpty())
}

func TestASpreadGroupOnTwoHosts(t *testing.T) {
	o := newOperator(t, "", "")
	o.apply("a", "spread: {group: db}")
	o.apply("b", "spread: {group: db}")
	o.Expect(o.await("a", atRest).Host).NotTo(Equal(o.await("b", atRest).Host))
	o.apply("c", "spread: {group: db}")
	o.await("c", HaveField("Message", ContainSubstring("If each host has a member")))
	o.apply("d", "spread: {group: db, required: false}")
	o.await("d", says(v1alpha1.ReasonInvalidSpec, "spec.spread.required"))
	o.delete("a", "b", "c", "d")
}

func TestAFailedJoinIsReadFromTheConsole(t *testing.T) {
	o := newOperator(t, "", "")
	defer o.fleet.Hold(guest.BeforeBoot)()
	o.apply("a", "")
	status := o.await("a", HaveField("Phase", v1alpha1.PhaseJoining))
	machineOf(server{ID: serverID(status)}).Console(strings.Repeat("boot\n", 5000) +
		"managednode-report<kubeadm-join 1 " + base64.StdEncoding.EncodeToString([]byte("no route with abcdef.0123456789abcdef")) + ">\r\nlogin: ")
	o.await("a", says(v1alpha1.ReasonJoinFailed, "no route with abcdef.***"))
	o.delete("a")
}

func TestAdoption(t *testing.T) {
	o := newOperator(t, "", "allowAdoption: true")
	small := list[item](member, nova+"/flavors", "flavors")
	id := member.create(nova+"/servers", `{"server": {"name": "old", "imageRef": %q, "flavorRef": %q, "networks": [{"uuid": %q}], "metadata": {"team": "data"}}}`,
		imageID, small[slices.IndexFunc(small, func(f item) bool { return f.Name == "small" })].ID, lanID)
	o.Eventually(servers).Should(ConsistOf(HaveField("Status", "ACTIVE")))
	regional := "openstack://RegionOne/" + id
	check(o.Client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: corev1.NodeSpec{ProviderID: regional},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}))
	o.apply("old", "deletionPolicy: Delete, providerID: "+regional)
	o.await("old", atRest, HaveField("ProviderID", regional), HaveField("MachineType", "small"))
	o.Expect(member.try(http.MethodGet, nova+"/servers/"+id+"/metadata", "")).To(And(ContainSubstring(`"team"`), ContainSubstring("managednode_name")))
	o.patch("managednode", "old", "powerState: Stopped")
	o.await("old", HaveField("Phase", v1alpha1.PhaseStopped))
	o.Expect(servers()).To(ConsistOf(HaveField("Status", "SHUTOFF")))
	o.delete("old")
}
