package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/aws"
)

// Namespace is the operator's.
const Namespace = "managednode-system"

// Cluster is a real etcd and kube-apiserver, set up as kubeadm would.
type Cluster struct {
	// Config, Client and Kubeconfig are the administrator's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Operator has the token of the installed Deployment's ServiceAccount, and OperatorArgs are its arguments.
	OperatorArgs       []string
	Operator           *rest.Config
	OperatorKubeconfig string

	env *envtest.Environment
	dir string
}

// Root returns the root of the checkout that holds the working directory.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			break
		}
	}
	return dir
}

// StartCluster starts a cluster on loopback, from the binaries in KUBEBUILDER_ASSETS. install, if not nil, installs the operator.
// flags are further ones for the API server, each as name=value.
func StartCluster(ctx context.Context, install func(*Cluster, context.Context) error, flags ...string) (*Cluster, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set; run this through make, which fetches etcd, kube-apiserver and kubectl")
	}
	aws.Isolate() // A group may be applied that names no fake.
	dir, err := os.MkdirTemp("", "managednode-sandbox-")
	if err != nil {
		return nil, err
	}
	// Never an existing cluster, whatever USE_EXISTING_CLUSTER says.
	c := &Cluster{dir: dir, env: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: startTimeout}}
	c.env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("authorization-mode", "Node,RBAC").Set("enable-admission-plugins", "NodeRestriction").
		Set("enable-bootstrap-token-auth", "true")
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		c.env.ControlPlane.GetAPIServer().Configure().Set(name, value)
	}
	if c.Config, err = c.env.Start(); err == nil {
		err = c.setUp(ctx)
	}
	if err == nil && install != nil {
		err = install(c, ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop stops the cluster and removes its files.
func (c *Cluster) Stop() error { return errors.Join(c.env.Stop(), os.RemoveAll(c.dir)) }

// Attach installs the operator in a cluster that the caller runs, and keeps its own files in dir.
func Attach(ctx context.Context, kubeconfig, dir string) (c *Cluster, err error) {
	c = &Cluster{Kubeconfig: kubeconfig, dir: dir}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
		return nil, err
	}
	if err := c.connect(); err != nil {
		return nil, err
	}
	// With no replicas, since the caller runs the manager.
	return c, c.InstallChart(ctx, "--set=replicas=0")
}

func (c *Cluster) connect() (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme})
	return err
}

func (c *Cluster) setUp(ctx context.Context) error {
	if err := c.connect(); err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(c.dir, "admin.conf")
	return errors.Join(os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600), c.actAsKubeadm(ctx))
}

// actAsKubeadm creates what kubeadm init and the controller manager leave for joining nodes.
func (c *Cluster) actAsKubeadm(ctx context.Context) error {
	info, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{
		"": {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData},
	}})
	if err != nil {
		return err
	}
	name := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}
	for _, obj := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"}, Data: map[string]string{"kubeconfig": string(info)}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": string(c.Config.CAData)}},
		&corev1.ConfigMap{ObjectMeta: name},
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{name.Name}, Verbs: []string{"get"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:bootstrappers:kubeadm:default-node-token"}},
		},
	} {
		if err := c.Client.Create(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

// Kubectl runs the real kubectl as the administrator. Its error holds kubectl's output.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	flags := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.dir, "cache")}
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), append(flags, args...)...)
	cmd.Stdin = bytes.NewBufferString(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %v: %w: %s", args, err, out)
	}
	return string(out), nil
}
