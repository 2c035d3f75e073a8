package libvirtd

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/managednode/operator/api/v1alpha1"
)

// ListenTLS restarts libvirtd so that it also takes TLS on a port of loopback. It returns the host, and the Secret's data.
func (h *Host) ListenTLS(ctx context.Context, port int) (v1alpha1.LibvirtHost, map[string][]byte, error) {
	ca, err := newCertificate(nil, &x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign})
	if err != nil {
		return v1alpha1.LibvirtHost{}, nil, err
	}
	server, err1 := newCertificate(ca, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	client, err2 := newCertificate(ca, &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if err := errors.Join(err1, err2); err != nil {
		return v1alpha1.LibvirtHost{}, nil, err
	}
	h.flags = "--listen"
	err = errors.Join(
		h.write("ca.crt", string(ca.certPEM)), h.write("tls.crt", string(server.certPEM)), h.write("tls.key", string(server.keyPEM)),
		h.write("etc/libvirtd.conf", fmt.Sprintf(`unix_sock_dir = "%s"
auth_unix_rw = "none"
listen_addr = "127.0.0.1"
tls_port = "%d"
ca_file = "%[1]s/ca.crt"
cert_file = "%[1]s/tls.crt"
key_file = "%[1]s/tls.key"
`, h.Dir, port)), h.KillDaemon(ctx), h.StartDaemon(ctx))
	return v1alpha1.LibvirtHost{Name: v1alpha1.Name(h.Name), URI: fmt.Sprintf("qemu+tls://127.0.0.1:%d/system", port)},
		map[string][]byte{"ca.crt": ca.certPEM, "tls.crt": client.certPEM, "tls.key": client.keyPEM}, err
}

type certificate struct {
	*x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// newCertificate signs it with its own key if there is no issuer.
func newCertificate(issuer *certificate, template *x509.Certificate) (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.Subject.CommonName, template.BasicConstraintsValid = rand.Text(), true
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	c := &certificate{Certificate: template, key: key}
	issuer = cmp.Or(issuer, c)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	c.certPEM = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
	c.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return c, err
}

// NewSSHKey returns a private key in OpenSSH's format, and its line for authorized_keys.
func NewSSHKey() (private []byte, public string, err error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, "", err
	}
	signer, err1 := ssh.NewSignerFromKey(key)
	block, err2 := ssh.MarshalPrivateKey(key, "")
	if err := errors.Join(err1, err2); err != nil {
		return nil, "", err
	}
	return pem.EncodeToMemory(block), string(ssh.MarshalAuthorizedKey(signer.PublicKey())), nil
}

// ListenSSH starts OpenSSH's server on a port of loopback. It returns the host, and the Secret's data.
func (h *Host) ListenSSH(ctx context.Context, port int) (v1alpha1.LibvirtHost, map[string][]byte, error) {
	hostKey, hostPublic, err1 := NewSSHKey()
	userKey, userPublic, err2 := NewSSHKey()
	address := fmt.Sprint("127.0.0.1:", port)
	// The key has only the rights that the manual gives it.
	err := errors.Join(err1, err2, h.write("host_key", string(hostKey)), h.write("authorized_keys", `restrict,port-forwarding,command="false" `+userPublic),
		h.write("sshd_config", fmt.Sprintf("ListenAddress %s\nHostKey %s/host_key\nAuthorizedKeysFile %[2]s/authorized_keys\nStrictModes no\nPidFile none\n", address, h.Dir)),
		h.run("usermod --password '*' root; /usr/sbin/sshd -e -D -f "+h.Dir+"/sshd_config &"),
		wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, func(context.Context) (bool, error) {
			return strings.Contains(h.Log(), fmt.Sprint("Server listening on 127.0.0.1 port ", port)), nil
		}))
	return v1alpha1.LibvirtHost{Name: v1alpha1.Name(h.Name), URI: "qemu+ssh://root@" + address + "/system?socket=" + h.Socket(), HostKey: hostPublic},
		map[string][]byte{"ssh-privatekey": userKey}, err
}
