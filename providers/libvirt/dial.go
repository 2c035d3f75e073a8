package libvirt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/crypto/ssh"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	dialTimeout   = 5 * time.Second
	defaultSocket = "/var/run/libvirt/libvirt-sock"
)

// credentials are in PEM.
type credentials struct{ ca, certificate, key, sshKey string }

// connection is a client that is logged in. The library takes no context, so a call is ended by closing the transport.
type connection struct {
	*golibvirt.Libvirt
	// ctx ends with the connection.
	ctx   context.Context //nolint:containedctx // It has the lifetime of the connection, not of a call.
	close func()
}

// dial connects to a host. The connection is closed when ctx ends.
func dial(ctx context.Context, spec v1alpha1.LibvirtHost, keys credentials) (*connection, error) {
	uri, err := url.Parse(spec.URI)
	if err != nil {
		return nil, err
	}
	socket := cmp.Or(uri.Query().Get("socket"), defaultSocket)
	network, address := "unix", socket
	if port := map[string]string{"qemu+tls": "16514", "qemu+ssh": "22"}[uri.Scheme]; port != "" {
		network, address = "tcp", net.JoinHostPort(uri.Hostname(), cmp.Or(uri.Port(), port))
	}
	transport, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = transport.Close() })
	defer time.AfterFunc(dialTimeout, cancel).Stop()

	stream := transport
	switch uri.Scheme {
	case "qemu+tls":
		stream, err = overTLS(transport, uri.Hostname(), keys)
	case "qemu+ssh":
		stream, err = overSSH(transport, uri.User.Username(), spec.HostKey, socket, keys)
	}
	c := &connection{golibvirt.NewWithDialer(dialers.NewAlreadyConnected(endStreamsOnce(stream))), ctx, cancel}
	if err == nil {
		err = c.Connect()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return c, nil
}

func unauthorized(reason, field, format string, args ...any) error {
	err := invalid(reason, field, format, args...)
	err.Kind = providers.Unauthorized
	return err
}

func overTLS(transport net.Conn, server string, keys credentials) (net.Conn, error) {
	roots := x509.NewCertPool()
	certificate, err := tls.X509KeyPair([]byte(keys.certificate), []byte(keys.key))
	if err != nil || !roots.AppendCertsFromPEM([]byte(keys.ca)) {
		return nil, unauthorized(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "TLS needs ca.crt, and a tls.crt with its tls.key, all in PEM. Correct the Secret")
	}
	stream := tls.Client(transport, &tls.Config{ServerName: server, RootCAs: roots, Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	// libvirtd sends one byte once it has accepted the client's certificate, and otherwise hangs up.
	_, err = stream.Read(make([]byte, 1))
	if _, wrongServer := errors.AsType[*tls.CertificateVerificationError](err); wrongServer {
		return nil, unauthorized(v1alpha1.ReasonInvalidServer, "hosts", "%v. Correct the URI, or ca.crt in the Secret", err)
	}
	if errors.Is(err, io.EOF) && stream.ConnectionState().HandshakeComplete {
		return nil, unauthorized(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "libvirtd rejected tls.crt. Use a certificate from the CA that it trusts")
	}
	return stream, err
}

func overSSH(transport net.Conn, user, hostKey, socket string, keys credentials) (net.Conn, error) {
	signer, err := ssh.ParsePrivateKey([]byte(strings.TrimSpace(keys.sshKey)))
	if err != nil {
		return nil, unauthorized(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "ssh-privatekey must be a private key without a passphrase. Correct the Secret")
	}
	// This also reads a line of known_hosts, whose host name it takes for an option.
	expected, _, _, _, err := ssh.ParseAuthorizedKey([]byte(hostKey))
	if err != nil {
		return nil, unauthorized(v1alpha1.ReasonInvalidServer, "hosts", "hostKey is not a public key. Copy it from /etc/ssh/ssh_host_ed25519_key.pub on the host")
	}
	config := &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyAlgorithms: []string{expected.Type()},
		HostKeyCallback: func(_ string, _ net.Addr, shown ssh.PublicKey) error {
			if bytes.Equal(shown.Marshal(), expected.Marshal()) {
				return nil
			}
			return unauthorized(v1alpha1.ReasonInvalidServer, "hosts", "the host's SSH key is %s, which is not hostKey. Check it on the host before you change hostKey", ssh.FingerprintSHA256(shown))
		},
	}
	if expected.Type() == ssh.KeyAlgoRSA {
		config.HostKeyAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	conn, channels, requests, err := ssh.NewClientConn(transport, transport.RemoteAddr().String(), config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, unauthorized(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "the host rejected ssh-privatekey. Add its public key to authorized_keys of the user %s", user)
	} else if err != nil {
		return nil, err
	}
	stream, err := ssh.NewClient(conn, channels, requests).Dial("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("opening %s, which needs a running libvirtd, access for the user %s, and AllowStreamLocalForwarding in sshd: %w", socket, user, err)
	}
	return stream, nil
}
