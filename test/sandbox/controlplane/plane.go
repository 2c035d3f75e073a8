// Package controlplane is the control plane that simulated guests join: a real etcd of several
// members, which is not the one behind the sandbox's API server, and what kubeadm, k3s or rke2 do around it.
package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServerToken admits k3s and rke2 servers.
const ServerToken = "server-token-of-the-sandbox"

// Options describe the control plane that is there at first.
type Options struct {
	// Program is k3s or rke2, or empty for kubeadm.
	Program string
	// Seeds is the number of its nodes, which are named seed-1 and so on.
	Seeds int
	// External says that etcd runs elsewhere, so that nodes add no member.
	External bool
}

// Plane is a control plane.
type Plane struct {
	Options
	client client.Client
	dir    string
	tls    *tls.Config
	pki    map[string][]byte
	undo   []func() error
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu        sync.Mutex
	processes map[string]*process
	fault     Fault
	lost      []string
	outages   []string
}

// Start starts a control plane, and describes it in the cluster until Stop.
func Start(ctx context.Context, c client.Client, o Options) (*Plane, error) {
	ca := issue("etcd", nil)
	server := issue("server", ca)
	p := &Plane{Options: o, client: c, pki: newPKI(ca), processes: map[string]*process{}, tls: &tls.Config{
		RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}},
	}}
	p.tls.RootCAs.AddCert(ca.cert)
	var err error
	if p.dir, err = os.MkdirTemp("", "managednode-etcd-"); err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"ca.crt": ca.certPEM(), "server.crt": server.certPEM(), "server.key": server.keyPEM()} {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.dir, name), content, 0o600))
	}
	running, cancel := context.WithCancel(ctx)
	p.cancel = cancel
	if err = errors.Join(err, p.describe(ctx), p.seed(ctx)); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	if o.Program != "" {
		p.tasks.Go(func() { p.serveRemovals(running) })
	}
	return p, nil
}

// Stop ends every member.
func (p *Plane) Stop() (err error) {
	p.cancel()
	p.tasks.Wait()
	for _, m := range p.all() {
		m.stop()
	}
	for _, undo := range p.undo {
		err = errors.Join(err, undo())
	}
	return errors.Join(err, os.RemoveAll(p.dir))
}

// Secret returns what an administrator gives the operator.
func (p *Plane) Secret(namespace, name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: maps.Clone(p.pki)}
	if p.Program != "" {
		secret.Data = map[string][]byte{"token": []byte(ServerToken + "\n")}
		if p.External {
			secret.Data["datastore-endpoint"], secret.Data["datastore-ca.crt"] = []byte(datastore), p.pki["etcd-ca.crt"]
		}
	}
	return secret
}

func (p *Plane) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *Plane) all() (all []process) {
	p.locked(func() {
		for _, name := range slices.Sorted(maps.Keys(p.processes)) {
			all = append(all, *p.processes[name])
		}
	})
	return all
}

func (p *Plane) seed(ctx context.Context) (err error) {
	var (
		seeds []*process
		peers []string
	)
	for i := range p.Seeds {
		m, err := newProcess(fmt.Sprint("seed-", i+1), fmt.Sprint("10.0.0.", i+2))
		if err != nil {
			return err
		}
		seeds, peers = append(seeds, m), append(peers, m.name+"="+m.peer)
	}
	for _, m := range seeds {
		err = errors.Join(err, p.client.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: m.name, Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}))
		if !p.External {
			err = errors.Join(err, p.run(m, "new", peers), p.announce(ctx, m))
		}
	}
	if err != nil || p.External {
		return err
	}
	return p.Write(ctx)
}

// describe writes kubeadm's configuration. The API server's own CA key cannot be had, so the cluster trusts ours beside it.
func (p *Plane) describe(ctx context.Context) error {
	config := "controlPlaneEndpoint: api.example.test:6443\n"
	if p.External {
		config += "etcd: {external: {endpoints: [" + datastore + "], caFile: /ca.crt, certFile: /client.crt, keyFile: /client.key}}\n"
	}
	return errors.Join(
		p.edit(ctx, metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration", func(string) ([]byte, error) { return []byte(config), nil }),
		p.edit(ctx, metav1.NamespacePublic, "cluster-info", "kubeconfig", func(text string) ([]byte, error) {
			info, err := clientcmd.Load([]byte(text))
			if err != nil {
				return nil, err
			}
			info.Clusters[""].CertificateAuthorityData = append(info.Clusters[""].CertificateAuthorityData, p.pki["ca.crt"]...)
			return clientcmd.Write(*info)
		}))
}

func (p *Plane) edit(ctx context.Context, namespace, name, key string, change func(string) ([]byte, error)) error {
	stored := &corev1.ConfigMap{}
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, stored); err != nil {
		return err
	}
	original := stored.DeepCopy()
	original.ResourceVersion = ""
	p.undo = append(p.undo, func() error { return p.client.Update(context.WithoutCancel(ctx), original) })
	text, err := change(stored.Data[key])
	stored.Data = map[string]string{key: string(text)}
	return errors.Join(err, p.client.Update(ctx, stored))
}
