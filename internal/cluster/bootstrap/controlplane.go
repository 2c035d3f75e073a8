package bootstrap

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/etcd"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// ControlPlane is what a group's control-plane nodes need beyond a worker's.
type ControlPlane struct {
	// Etcd is nil where no member runs on the nodes.
	Etcd etcd.Cluster

	resolver Resolver
	group    *v1alpha1.NodeGroup
	secret   providers.Secret
	config   clusterConfiguration
}

// clusterConfiguration is the part of kubeadm's ClusterConfiguration that the operator reads.
type clusterConfiguration struct {
	Endpoint string `json:"controlPlaneEndpoint"`
	Version  string `json:"kubernetesVersion"`
	Etcd     struct {
		External *struct {
			CAFile   string `json:"caFile"`
			CertFile string `json:"certFile"`
		} `json:"external"`
	} `json:"etcd"`
}

const datastoreKey = "datastore-endpoint"

// ControlPlane reads all that a node needs to leave. Check covers what it needs to join.
func (r Resolver) ControlPlane(ctx context.Context, group *v1alpha1.NodeGroup) (*ControlPlane, error) {
	if group.Spec.ControlPlane == nil {
		return nil, invalidControlPlane("NodeGroup %s has no spec.controlPlane, which the operator needs to reach etcd. Set it", group.Name)
	}
	c := &ControlPlane{resolver: r, group: group}
	if name := group.Spec.ControlPlane.Secret; name != "" {
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: r.Namespace, Name: string(name)}
		if err := r.Client.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
			return nil, problem.Stalledf(v1alpha1.ReasonSecretNotFound, "Secret %s, which NodeGroup %s names in controlPlane.secret, does not exist. Create it", key, group.Name)
		} else if err != nil {
			return nil, err
		}
		c.secret = secret.Data
	}
	if kind(group) == kubeadm {
		if err := c.readConfig(ctx); err != nil {
			return nil, err
		}
	}
	switch k := kind(group); {
	case k == kubeadm && c.config.Etcd.External != nil, k != kubeadm && c.secret.Text(datastoreKey) != "":
	case k == k3s || k == rke2:
		c.Etcd = etcd.Embedded{Client: r.Client, Program: k}
	case k == kubeadm || c.secret["etcd-ca.key"] != nil:
		ca, err := c.pair("etcd-ca")
		if err != nil {
			return nil, err
		}
		config, err := etcd.ClientTLS(ca)
		if err != nil {
			return nil, c.badSecret("has an etcd-ca.key that cannot sign: %v", err)
		}
		c.Etcd = etcd.Stacked{Reader: r.Client, TLS: config}
	}
	return c, nil
}

func (c *ControlPlane) readConfig(ctx context.Context) error {
	var stored corev1.ConfigMap
	if err := c.resolver.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}, &stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading ConfigMap kubeadm-config: %w", err)
	}
	if text := stored.Data["ClusterConfiguration"]; text == "" || yaml.Unmarshal([]byte(text), &c.config) != nil {
		return invalidControlPlane("ConfigMap kube-system/kubeadm-config has no readable ClusterConfiguration. Run kubeadm init phase upload-config kubeadm")
	}
	return nil
}

// Version returns the kubernetesVersion of kubeadm's configuration, or "".
func (c *ControlPlane) Version() string { return c.config.Version }

// Check says what would keep a control-plane node from joining.
func (c *ControlPlane) Check(ctx context.Context, now time.Time) error {
	if err := c.checkPlaceholders(); err != nil {
		return err
	}
	distribution, err := c.Resolve(ctx, "", "")
	if err != nil {
		return err
	}
	if k, ok := distribution.(cloudinit.Kubeadm); ok {
		if c.config.Endpoint == "" {
			return invalidControlPlane("The cluster has no controlPlaneEndpoint, which kubeadm needs to add a control-plane node. Set it in ConfigMap kube-system/kubeadm-config")
		}
		return c.checkPKI(k.CA, now)
	}
	if kind(c.group) != external && c.secret.Text("token") == "" {
		return c.badSecret("has no key token. Copy it from /var/lib/rancher/%s/server/token", kind(c.group))
	}
	if err := cloudinit.Validate(distribution); err != nil {
		return invalidControlPlane("spec.controlPlane.extraConfig of NodeGroup %s: %v", c.group.Name, err)
	}
	return nil
}

// Resolve returns the distribution with which a control-plane node joins. certificateKey is for kubeadm.
func (c *ControlPlane) Resolve(ctx context.Context, token, certificateKey string) (cloudinit.Distribution, error) {
	worker, err := c.resolver.Resolve(ctx, c.group, token)
	return Server{
		Token: c.secret.Text("token"), CertificateKey: certificateKey, ExtraConfig: c.group.Spec.ControlPlane.ExtraConfig,
		Datastore: cloudinit.Datastore{
			Endpoint: c.secret.Text(datastoreKey), CA: c.secret["datastore-ca.crt"], Cert: c.secret["datastore.crt"], Key: c.secret["datastore.key"],
		},
	}.From(worker), err
}

func invalidControlPlane(format string, args ...any) error {
	return problem.Stalledf(v1alpha1.ReasonInvalidControlPlane, format, args...)
}

func (c *ControlPlane) badSecret(format string, args ...any) error {
	return invalidControlPlane("Secret %s/%s %s", c.resolver.Namespace, c.group.Spec.ControlPlane.Secret, fmt.Sprintf(format, args...))
}
