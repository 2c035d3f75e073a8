package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Helm runs the real Helm as the administrator, in the operator's namespace. Its error holds Helm's output.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("HELM"), "helm"), append([]string{"--kubeconfig", c.Kubeconfig, "--namespace", Namespace}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+c.dir, "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "XDG_DATA_HOME=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w: %s", args, err, out)
	}
	return string(out), nil
}

func (c *Cluster) kustomize(ctx context.Context, folders ...string) (err error) {
	for _, folder := range folders {
		_, failure := c.Kubectl(ctx, "", "apply", "--kustomize", filepath.Join(Root(), "config", folder))
		err = errors.Join(err, failure)
	}
	return errors.Join(err, c.AwaitCRDs(ctx))
}

// InstallCRDs applies config/crd.
func (c *Cluster) InstallCRDs(ctx context.Context) error { return c.kustomize(ctx, "crd") }

// AwaitCRDs waits until every CRD is served.
func (c *Cluster) AwaitCRDs(ctx context.Context) error {
	var crds apiextensionsv1.CustomResourceDefinitionList
	if err := c.Client.List(ctx, &crds); err != nil {
		return err
	}
	var installed []*apiextensionsv1.CustomResourceDefinition
	for i := range crds.Items {
		installed = append(installed, &crds.Items[i])
	}
	return envtest.WaitForCRDs(c.Config, installed, envtest.CRDInstallOptions{MaxTime: startTimeout, PollInterval: pollInterval})
}

// FinishNamespaceDeletion stands in for the namespace controller, once the operator's namespace is Terminating.
// It deletes what the operator stores and reads there. The rest stays in etcd, and is back with the next namespace of that name.
func (c *Cluster) FinishNamespaceDeletion(ctx context.Context) error {
	in, namespace := client.InNamespace(Namespace), &corev1.Namespace{}
	if err := errors.Join(
		c.Client.DeleteAllOf(ctx, &corev1.Secret{}, in), c.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, in),
		c.Client.DeleteAllOf(ctx, &corev1.ConfigMap{}, in, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.name", "kube-root-ca.crt")}),
		c.Client.Get(ctx, client.ObjectKey{Name: Namespace}, namespace),
	); err != nil {
		return err
	}
	namespace.Spec.Finalizers = nil
	return errors.Join(c.Client.SubResource("finalize").Update(ctx, namespace), c.FinishAgentNamespaceDeletion(ctx))
}

// FinishAgentNamespaceDeletion does the same for the agent's namespace, if that is Terminating.
func (c *Cluster) FinishAgentNamespaceDeletion(ctx context.Context) error {
	namespace := &corev1.Namespace{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: "managednode-agent"}, namespace); err != nil || namespace.DeletionTimestamp == nil {
		return client.IgnoreNotFound(err)
	}
	namespace.Spec.Finalizers = nil
	return c.Client.SubResource("finalize").Update(ctx, namespace)
}

// InstallKustomize installs the operator from config/, with every feature and no admission policy.
func (c *Cluster) InstallKustomize(ctx context.Context) error {
	if err := c.kustomize(ctx, "base", "rbac/control-plane", "rbac/serving-certificates"); err != nil {
		return err
	}
	return c.AssumeOperator(ctx)
}

// InstallChart installs the operator's chart with every feature, and with further flags for Helm.
func (c *Cluster) InstallChart(ctx context.Context, flags ...string) error {
	if err := c.InstallCRDs(ctx); err != nil {
		return err
	}
	if _, err := c.Helm(ctx, slices.Concat([]string{
		"install", "managednode-operator", filepath.Join(Root(), "charts", "managednode-operator"), "--create-namespace",
		"--set=features.controlPlane=true,features.approveServingCertificates=true",
	}, flags)...); err != nil {
		return err
	}
	return c.AssumeOperator(ctx)
}

// AssumeOperator takes the identity and the arguments that a pod of the installed Deployment would have.
func (c *Cluster) AssumeOperator(ctx context.Context) (err error) {
	if c.OperatorKubeconfig, c.OperatorArgs, err = c.Assume(ctx, "managednode-operator"); err == nil {
		c.Operator, err = clientcmd.BuildConfigFromFlags("", c.OperatorKubeconfig)
	}
	return err
}

// Assume returns a kubeconfig with the identity of a Deployment's pods, and their arguments.
func (c *Cluster) Assume(ctx context.Context, name string) (kubeconfig string, args []string, err error) {
	var deployment appsv1.Deployment
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &deployment); err != nil {
		return "", nil, err
	}
	pod := deployment.Spec.Template.Spec
	token, err := c.Token(ctx, pod.ServiceAccountName)
	if err != nil {
		return "", nil, err
	}
	kubeconfig = filepath.Join(c.dir, name+".conf")
	return kubeconfig, pod.Containers[0].Args, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"sandbox": {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:  map[string]*clientcmdapi.Context{"sandbox": {Cluster: "sandbox", AuthInfo: name}}, CurrentContext: "sandbox",
	}, kubeconfig)
}

// Token returns a token of a ServiceAccount in the operator's namespace.
func (c *Cluster) Token(ctx context.Context, account string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 60 * 60))}}
	err := c.Client.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: account}}, request)
	return request.Status.Token, err
}
