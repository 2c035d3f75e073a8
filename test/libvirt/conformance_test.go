//go:build libvirt

package libvirt

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/conformance"
	"github.com/managednode/operator/providers/libvirt"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

func conform(t *testing.T, spec v1alpha1.Provider, secret providers.Secret, network string, loseReply func()) {
	spec.Libvirt.CredentialsSecret = "keys"
	image := must(os.ReadFile(filepath.Join(hostA.PoolDir(), base)))
	conformance.Run(t, func(*testing.T) conformance.Subject {
		return conformance.Subject{
			Factory: libvirt.Factory, Spec: spec, Secrets: map[string]providers.Secret{"keys": secret},
			Size: smallest, Network: network, LoseReply: loseReply, Leftovers: leftovers, Timeout: timeout,
			PowerOffGuest: func(m *providers.Machine) { virsh(hostA, "destroy", m.SystemUUID) },
		}
	})
	NewWithT(t).Expect(os.ReadFile(filepath.Join(hostA.PoolDir(), base))).To(Equal(image), "the base volume has changed")
}

func TestConformanceOverASocket(t *testing.T) {
	p := newProxy(t, hostA)
	conform(t, providerOn(p.spec("a")), nil, network, func() {
		struck := false
		p.setStrike(func(string) (first bool) {
			first, struck = !struck, true
			return first
		})
	})
}

// refused expects that the host is not used, and that no secret is in the message.
func refused(t *testing.T, host v1alpha1.LibvirtHost, secret providers.Secret, reason, text string) {
	_, err := open(t, providerOn(host), secret).Check(ctx, nil)
	NewWithT(t).Expect(err).To(And(HaveField("Kind", providers.Unauthorized), HaveField("Reason", reason), MatchError(And(ContainSubstring(text), Not(ContainSubstring("BEGIN"))))))
}

func with(secret providers.Secret, others providers.Secret, keys ...string) providers.Secret {
	secret = maps.Clone(secret)
	for _, key := range keys {
		secret[key] = others[key]
	}
	return secret
}

func TestConformanceOverTLS(t *testing.T) {
	host, secret, err := hostA.ListenTLS(ctx, 16514)
	check(err)
	_, foreign, err := hostB.ListenTLS(ctx, 16515)
	check(err)
	refused(t, host, with(secret, foreign, "ca.crt"), v1alpha1.ReasonInvalidServer, "unknown authority")
	refused(t, host, with(secret, foreign, "tls.crt", "tls.key"), v1alpha1.ReasonInvalidCredentials, "rejected tls.crt")
	refused(t, host, with(secret, nil, "ca.crt"), v1alpha1.ReasonInvalidCredentials, "needs ca.crt")
	refused(t, v1alpha1.LibvirtHost{Name: "a", URI: "qemu+tls://localhost/system"}, secret, v1alpha1.ReasonInvalidServer, "localhost")
	conform(t, providerOn(host), secret, bridge, nil)
}

func TestConformanceOverSSHWithUEFI(t *testing.T) {
	host, secret, err := hostA.ListenSSH(ctx, 22)
	check(err)
	otherKey, otherPublic, err := libvirtd.NewSSHKey()
	check(err)
	refused(t, v1alpha1.LibvirtHost{Name: "a", URI: host.URI, HostKey: otherPublic}, secret, v1alpha1.ReasonInvalidServer, "is not hostKey")
	refused(t, v1alpha1.LibvirtHost{Name: "a", URI: host.URI}, secret, v1alpha1.ReasonInvalidServer, "hostKey is not a public key")
	refused(t, host, providers.Secret{"ssh-privatekey": otherKey}, v1alpha1.ReasonInvalidCredentials, "rejected ssh-privatekey")
	refused(t, host, nil, v1alpha1.ReasonInvalidCredentials, "must be a private key")

	host.HostKey = "# 127.0.0.1:22 SSH-2.0-OpenSSH\r\n127.0.0.1 " + host.HostKey // As ssh-keyscan prints it.
	spec := providerOn(host)
	spec.Libvirt.Firmware = "UEFI"
	conform(t, spec, secret, network, nil)
}

func errorOf(_ providers.GroupInfo, err error) error { return err }

func TestAGroupsMistakesAreNamed(t *testing.T) {
	g := NewWithT(t)
	for field, edit := range map[string]func(*v1alpha1.Libvirt){
		"storagePool": func(l *v1alpha1.Libvirt) { l.StoragePool = "absent" },
		"baseVolume":  func(l *v1alpha1.Libvirt) { l.BaseVolume = "absent" },
	} {
		spec := providerOn(hostA.Spec())
		edit(spec.Libvirt)
		g.Expect(errorOf(open(t, spec, nil).Check(ctx, nil))).To(And(HaveField("Kind", providers.Invalid), MatchError(ContainSubstring("spec.provider.libvirt."+field))))
	}
	cloud := open(t, providerOn(hostA.Spec()), nil)
	g.Expect(errorOf(cloud.Check(ctx, []string{"bridge:absent"}))).To(MatchError(ContainSubstring(`no bridge "absent"`)))
	g.Expect(errorOf(cloud.Check(ctx, []string{"br0"}))).To(MatchError(ContainSubstring("write bridge:br0")))
}
