package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox/guest"
)

const datastore = "https://etcd.example.test:2379"

// Fault is how joins go wrong.
type Fault int

// The faults.
const (
	None Fault = iota
	// NeverStarts fails a join after it has added its learner.
	NeverStarts
	// StaysLearner holds a join before its promotion, until another fault is set.
	StaysLearner
	// ReportsFailure completes a join, but the guest reports that it gave up waiting.
	ReportsFailure
)

// SetFault applies to joins from now on.
func (p *Plane) SetFault(f Fault) { p.locked(func() { p.fault = f }) }

func (p *Plane) has(f Fault) (has bool) {
	p.locked(func() { has = p.fault == f })
	return has
}

// Lost names the machines that halted while they were voters.
func (p *Plane) Lost() (names []string) {
	p.locked(func() { names = slices.Clone(p.lost) })
	return names
}

// Admit implements guest.ControlPlane.
func (p *Plane) Admit(ctx context.Context, s guest.Server) error {
	if p.Program != "" {
		if s.Key != ServerToken || p.External != (s.Datastore == datastore && bytes.Equal(s.DatastoreCA, p.pki["etcd-ca.crt"])) {
			return errors.New(p.Program + ": the server token or the datastore is wrong")
		}
		return nil
	}
	c, err := kubernetes.NewForConfig(s.API)
	if err != nil {
		return err
	}
	secret, err := c.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "kubeadm-certs", metav1.GetOptions{})
	if err != nil {
		return err
	}
	key, _ := hex.DecodeString(s.Key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	gcm := must(cipher.NewGCM(block))
	names := []string{"etcd-ca.crt", "etcd-ca.key"}
	if p.External {
		names = []string{"external-etcd-ca.crt", "external-etcd.crt", "external-etcd.key"}
	}
	for _, name := range append(names, "ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key") {
		sealed := secret.Data[name]
		if len(sealed) < gcm.NonceSize() {
			return fmt.Errorf("kubeadm-certs lacks %s", name)
		}
		if plain, err := gcm.Open(nil, sealed[:gcm.NonceSize()], sealed[gcm.NonceSize():], nil); err != nil || !bytes.Equal(plain, p.pki[name]) {
			return fmt.Errorf("kubeadm-certs has a wrong %s", name)
		}
	}
	return nil
}

// Run implements guest.ControlPlane.
func (p *Plane) Run(ctx context.Context, s guest.Server, first bool) (halt func(), err error) {
	switch {
	case p.External:
		return func() {}, nil
	case first:
		if err = p.join(ctx, s); err == nil && p.has(ReportsFailure) {
			err = errors.New("the server did not start in time")
		}
	default:
		err = p.Crash(s.Name)()
	}
	return func() {
		for _, m := range p.all() {
			if m.name != s.Name {
				continue
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			members, _ := p.Members(ctx) // With no leader there is no quorum left to lose.
			cancel()
			p.locked(func() { p.recordHalt(s.Name, members) })
			m.stop()
		}
	}, err
}

func (p *Plane) recordHalt(name string, members []Member) {
	p.processes[name].halted = true
	var voters, running []string
	for _, m := range members {
		if m.Learner {
			continue
		}
		if voters = append(voters, m.Name); p.processes[m.Name] != nil && !p.processes[m.Name].halted {
			running = append(running, m.Name)
		}
	}
	if !slices.Contains(voters, name) {
		return
	}
	if p.lost = append(p.lost, name); len(running) <= len(voters)/2 {
		p.outages = append(p.outages, fmt.Sprintf("%s halted, and of the voters %v only %v run", name, voters, running))
	}
}

// Outages describes each halt of a machine that left etcd without a quorum.
func (p *Plane) Outages() (outages []string) {
	p.locked(func() { outages = slices.Clone(p.outages) })
	return outages
}

// join adds a learner, starts it and promotes it.
func (p *Plane) join(ctx context.Context, s guest.Server) error {
	m, err := newProcess(s.Name, s.Address)
	if err != nil {
		return err
	}
	var peers []string
	if err := p.atLeader(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		added, err := pb.NewClusterClient(conn).MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{m.peer}, IsLearner: true})
		for _, member := range added.GetMembers() {
			m.id, peers = added.Member.ID, append(peers, cmp.Or(member.Name, m.name)+"="+member.PeerURLs[0])
		}
		return err
	}); err != nil {
		return err
	}
	if p.has(NeverStarts) {
		return errors.New("etcd did not start")
	}
	if err := p.run(m, "existing", peers); err != nil {
		return err
	}
	if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) { return !p.has(StaysLearner), nil }); err != nil {
		return err
	}
	if err := p.atLeader(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewClusterClient(conn).MemberPromote(ctx, &pb.MemberPromoteRequest{ID: m.id})
		return err
	}); err != nil {
		return err
	}
	return p.announce(ctx, m)
}

// announce shows a member in the cluster: kubeadm by a mirror pod, k3s and rke2 by a label on the Node.
func (p *Plane) announce(ctx context.Context, m *process) error {
	if p.Program != "" {
		return p.patchNode(ctx, m.name, `{"labels":{"node-role.kubernetes.io/etcd":"true"}}`)
	}
	return p.client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: "etcd-" + m.name, Labels: map[string]string{"component": "etcd", "tier": "control-plane"},
			Annotations: map[string]string{"kubeadm.kubernetes.io/etcd.advertise-client-urls": "https://" + m.endpoint, corev1.MirrorPodAnnotationKey: m.name},
		},
		Spec: corev1.PodSpec{NodeName: m.name, Containers: []corev1.Container{{Name: "etcd", Image: "etcd"}}},
	})
}

func (p *Plane) patchNode(ctx context.Context, name, metadata string) error {
	return p.client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+metadata+`}`)))
}

// serveRemovals is the member controller of k3s and rke2, which has no quorum check. What fails is tried again.
func (p *Plane) serveRemovals(ctx context.Context) {
	prefix := "etcd." + p.Program + ".cattle.io/"
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var nodes corev1.NodeList
		_ = p.client.List(ctx, &nodes)
		for _, node := range nodes.Items {
			if node.Annotations[prefix+"remove"] != "true" || node.Annotations[prefix+"removed-node-name"] != "" {
				continue
			}
			if p.Program == "rke2" {
				p.Crash(node.Name) // An rke2 server stops its own etcd when it sees the annotation.
			}
			if p.Remove(ctx, node.Name) == nil {
				_ = p.patchNode(ctx, node.Name, fmt.Sprintf(`{"annotations":{%q:%q}}`, prefix+"removed-node-name", node.Name))
			}
		}
	}, 100*time.Millisecond)
}
