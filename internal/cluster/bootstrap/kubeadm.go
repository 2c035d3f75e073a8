package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// +kubebuilder:rbac:groups="",namespace=kube-public,resources=configmaps,resourceNames=cluster-info,verbs=get

var flagName = regexp.MustCompile(`^[a-z][-a-z0-9]{0,62}$`)

func (r Resolver) kubeadm(ctx context.Context, group *v1alpha1.NodeGroup, token string) (cloudinit.Kubeadm, error) {
	spec := group.Spec.Bootstrap.Kubeadm
	k := cloudinit.Kubeadm{
		CA: []byte(spec.CABundle), Token: token, CRISocket: spec.CRISocket,
		KubeletExtraArgs: spec.KubeletExtraArgs, IgnorePreflightErrors: spec.IgnorePreflightErrors,
		ServingCertificate: group.Spec.ApproveServingCertificates,
	}
	if spec.Endpoint != "" {
		k.Server = "https://" + string(spec.Endpoint)
	}
	if k.Server == "" || len(k.CA) == 0 {
		if err := r.fillFromClusterInfo(ctx, &k); err != nil {
			return k, err
		}
	}
	if _, err := cert.ParseCertsPEM(k.CA); err != nil {
		return k, invalid("kubeadm.caBundle", "no certificate can be read. Set it to the cluster's CA as PEM")
	}
	for _, name := range slices.Sorted(maps.Keys(spec.KubeletExtraArgs)) {
		if !flagName.MatchString(name) {
			flag, _, _ := strings.Cut(name, "=") // What follows may be a secret.
			return k, invalid("kubeadm.kubeletExtraArgs", "%q is not a flag name. Write only the name, without leading dashes, such as max-pods", flag)
		}
	}
	if len(spec.IgnorePreflightErrors) > 1 && slices.ContainsFunc(spec.IgnorePreflightErrors, isAll) {
		return k, invalid("kubeadm.ignorePreflightErrors", "kubeadm does not accept all together with other checks. List it alone")
	}
	var err error
	k.Version, err = r.version(spec.Version)
	return k, err
}

var isAll = regexp.MustCompile(`(?i)^all$`).MatchString

func (r Resolver) fillFromClusterInfo(ctx context.Context, k *cloudinit.Kubeadm) error {
	key := client.ObjectKey{Namespace: metav1.NamespacePublic, Name: bootstrapapi.ConfigMapClusterInfo}
	info, err := cached(r.Recent, key.Name, func() (info corev1.ConfigMap, err error) { err = r.Client.Get(ctx, key, &info); return info, err })
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading ConfigMap %s: %w", key, err)
	}
	config, err := clientcmd.Load([]byte(info.Data[bootstrapapi.KubeConfigKey]))
	if err != nil || len(config.Clusters) != 1 {
		return invalid("kubeadm.endpoint", "ConfigMap %s is missing or does not name exactly one cluster. Set endpoint and caBundle", key)
	}
	for _, cluster := range config.Clusters {
		k.Server = cmp.Or(k.Server, cluster.Server)
		if len(k.CA) == 0 {
			k.CA = cluster.CertificateAuthorityData
		}
	}
	return nil
}

// ServerVersion returns the API server's.
func (r Resolver) ServerVersion() (string, error) {
	info, err := cached(r.Recent, "version", r.Version.ServerVersion)
	if err != nil {
		return "", fmt.Errorf("reading the API server's version: %w", err)
	}
	return info.GitVersion, nil
}

func (r Resolver) version(text string) (_ *version.Version, err error) {
	if text == "" {
		if text, err = r.ServerVersion(); err != nil {
			return nil, err
		}
	}
	v, err := version.ParseGeneric(text)
	if err != nil || !v.AtLeast(cloudinit.OldestKubeadm) {
		return nil, invalid("kubeadm.version", "%q is not %s or later. Set the version of kubeadm on the image", text, cloudinit.OldestKubeadm)
	}
	return v, nil
}
