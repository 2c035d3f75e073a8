package bootstrap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

func (r Resolver) agent(ctx context.Context, program string, spec *v1alpha1.Agent, token string) (cloudinit.Agent, error) {
	agent := cloudinit.Agent{Endpoint: string(spec.Endpoint), ExtraConfig: spec.ExtraConfig}
	if spec.Install != nil {
		if agent.InstallVersion = spec.Install.Version; !strings.Contains(agent.InstallVersion, "+"+program) {
			return agent, invalid(program+".install.version", "%s is not a release of %s", agent.InstallVersion, program)
		}
		if !takesBootstrapTokens(agent.InstallVersion) {
			return agent, invalid(program+".install.version", "%s cannot join with a bootstrap token. Use v1.24.11, v1.25.7, v1.26.2 or a later release", agent.InstallVersion)
		}
	}
	ca := spec.CABundle
	if ca == "" {
		var root corev1.ConfigMap
		if err := r.Client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: "kube-root-ca.crt"}, &root); client.IgnoreNotFound(err) != nil {
			return agent, fmt.Errorf("reading the cluster's CA: %w", err)
		}
		ca = root.Data["ca.crt"]
	} else if !strings.HasSuffix(ca, "\n") {
		ca += "\n" // The server's file has it, and YAML's |- drops it.
	}
	hash, err := caHash([]byte(ca))
	if err != nil {
		return agent, invalid(program+".caBundle", "%v. Set it to what the server returns at /cacerts", err)
	}
	agent.Token = fmt.Sprintf("K10%x::%s", hash, token)
	return agent, nil
}

// takesBootstrapTokens reports whether a release of k3s or rke2 is from February 2023 or later.
func takesBootstrapTokens(release string) bool {
	v, err := version.ParseGeneric(release)
	if err != nil {
		return false
	}
	firstPatch, listed := map[uint]uint{23: 17, 24: 11, 25: 7, 26: 2}[v.Minor()]
	return v.Minor() > 26 || listed && v.Patch() >= firstPatch
}

// caHash returns the digest that pins the CA in a token. It covers the whole file
// if that has one certificate, and otherwise the root of the first certificate's chain.
func caHash(bundle []byte) (hash [sha256.Size]byte, err error) {
	certs, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		return hash, errors.New("no certificate can be read")
	}
	if len(certs) == 1 {
		return sha256.Sum256(bundle), nil
	}
	current := certs[0]
	for range certs {
		if bytes.Equal(current.RawIssuer, current.RawSubject) {
			return sha256.Sum256(current.Raw), nil
		}
		for _, issuer := range certs {
			if current.CheckSignatureFrom(issuer) == nil {
				current = issuer
				break
			}
		}
	}
	return hash, errors.New("the chain has no root")
}

// NodePassword returns the name of the node's password Secret in kube-system, or "" unless the group uses k3s or rke2.
// While that Secret exists, a server refuses a new machine with the same name.
func NodePassword(group *v1alpha1.NodeGroup, node string) string {
	if k := kind(group); k == k3s || k == rke2 {
		return node + ".node-password." + k
	}
	return ""
}
