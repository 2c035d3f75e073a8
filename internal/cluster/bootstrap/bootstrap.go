// Package bootstrap resolves a group's spec.bootstrap, filling in the cluster's endpoint, CA and version.
package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// Resolver reads the cluster's endpoint, CA and version.
type Resolver struct {
	// Client must be uncached.
	Client  client.Client
	Version discovery.ServerVersionInterface
	// Namespace is the operator's own.
	Namespace string
	// Recent, if set, briefly caches what was read from the cluster.
	Recent *cache.Expiring
}

// Check reports all that would keep the group's nodes from joining.
func (r Resolver) Check(ctx context.Context, group *v1alpha1.NodeGroup) error {
	r.Recent = nil // A result based on stale data would stay until the next check.
	distribution, mistakes := r.checkDistribution(ctx, group)
	if mistakes != nil {
		distribution = cloudinit.Kubeadm{Version: cloudinit.OldestKubeadm} // The rest does not depend on it.
	}
	return providers.Combine(mistakes, CheckUserData(group, distribution))
}

// CheckUserData reports what is wrong with the group's SSH keys and its cloudInit.
func CheckUserData(group *v1alpha1.NodeGroup, distribution cloudinit.Distribution) (mistakes error) {
	for i, key := range group.Spec.SSHAuthorizedKeys {
		if err := cloudinit.CheckSSHKey(key); err != nil {
			mistakes = providers.Combine(mistakes, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.sshAuthorizedKeys[%d]: %v", i, err))
		}
	}
	if _, err := cloudinit.UserData(cloudinit.Machine{CloudConfig: group.Spec.CloudInit}, distribution); err != nil {
		mistakes = providers.Combine(mistakes, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.cloudInit: %v", err))
	}
	return mistakes
}

func (r Resolver) checkDistribution(ctx context.Context, group *v1alpha1.NodeGroup) (cloudinit.Distribution, error) {
	if err := checkPlaceholders(group); err != nil {
		return nil, err
	}
	distribution, err := r.Resolve(ctx, group, "")
	if err != nil {
		return nil, err
	}
	if err := cloudinit.Validate(distribution); err != nil {
		return nil, invalid(kind(group)+".extraConfig", "%v", err)
	}
	return distribution, nil
}

// The bootstrap methods, named as in the API.
const (
	kubeadm  = "kubeadm"
	k3s      = "k3s"
	rke2     = "rke2"
	external = "external"
)

func kind(group *v1alpha1.NodeGroup) string {
	switch b := group.Spec.Bootstrap; {
	case b == nil:
	case b.Kubeadm != nil:
		return kubeadm
	case b.K3s != nil:
		return k3s
	case b.RKE2 != nil:
		return rke2
	case b.External != nil:
		return external
	}
	return ""
}

// Resolve returns the distribution with which a worker of the group joins, using token.
func (r Resolver) Resolve(ctx context.Context, group *v1alpha1.NodeGroup, token string) (cloudinit.Distribution, error) {
	switch b := group.Spec.Bootstrap; kind(group) {
	case kubeadm:
		return r.kubeadm(ctx, group, token)
	case k3s:
		agent, err := r.agent(ctx, k3s, b.K3s, token)
		return cloudinit.K3s{Agent: agent}, err
	case rke2:
		agent, err := r.agent(ctx, rke2, b.RKE2, token)
		return cloudinit.RKE2{Agent: agent}, err
	case external:
		e := b.External
		if e.Command[0] == "" || strings.HasPrefix(e.Command[0], "-") || strings.ContainsRune(strings.Join(e.Command, ""), 0) {
			return nil, invalid("external.command", "must begin with a program, and cannot contain a NUL character")
		}
		return cloudinit.External{Endpoint: string(e.Endpoint), Token: token, ConfigPath: e.ConfigPath, Command: e.Command, ExtraConfig: e.ExtraConfig}, nil
	}
	return nil, problem.Stalledf(v1alpha1.ReasonInvalidBootstrap, "spec.bootstrap: this cloud does not join nodes itself. Set one of kubeadm, k3s, rke2 or external")
}

// TokenUse returns the permissions that the group's join tokens need.
func TokenUse(group *v1alpha1.NodeGroup) jointoken.Use {
	switch k := kind(group); k {
	case k3s, rke2:
		return jointoken.Use{Distribution: k}
	case external:
		// The command gets no CA, so kubeadm would have to discover it by the token's signature.
		return jointoken.Use{Distribution: kubeadm, Signing: true}
	}
	return jointoken.Use{Distribution: kubeadm}
}

func invalid(field, format string, args ...any) error {
	return problem.Stalledf(v1alpha1.ReasonInvalidBootstrap, "spec.bootstrap.%s: %s", field, fmt.Sprintf(format, args...))
}
