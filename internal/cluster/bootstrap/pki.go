package bootstrap

import (
	"crypto/tls"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Certificates returns the files that kubeadm downloads on a control-plane node, or nil for any other bootstrap method.
func (c *ControlPlane) Certificates() map[string][]byte {
	if kind(c.group) != kubeadm {
		return nil
	}
	files := map[string][]byte{}
	for name := range c.needed() {
		files[name] = c.secret[name]
	}
	return files
}

// needed has the entries of kubeadm-certs. Those that are false must be there, but may be empty.
func (c *ControlPlane) needed() map[string]bool {
	names := map[string]bool{"ca.crt": true, "ca.key": true, "sa.pub": true, "sa.key": true, "front-proxy-ca.crt": true, "front-proxy-ca.key": true}
	if e := c.config.Etcd.External; e != nil {
		names["external-etcd-ca.crt"], names["external-etcd.crt"], names["external-etcd.key"] = e.CAFile != "", e.CertFile != "", e.CertFile != ""
	} else {
		names["etcd-ca.crt"], names["etcd-ca.key"] = true, true
	}
	return names
}

func (c *ControlPlane) pair(name string) (tls.Certificate, error) {
	pair, err := tls.X509KeyPair(c.secret[name+".crt"], c.secret[name+".key"])
	if err != nil {
		return pair, c.badSecret("needs a matching %[1]s.crt and %[1]s.key. Copy them from /etc/kubernetes/pki", name)
	}
	return pair, nil
}

// checkPKI finds errors that kubeadm would report only after the machine is created.
func (c *ControlPlane) checkPKI(clusterCA []byte, now time.Time) error {
	needed := c.needed()
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(needed)), func(name string) bool { return !needed[name] || len(c.secret[name]) > 0 })
	if len(missing) > 0 {
		return c.badSecret("lacks %s. Copy them from /etc/kubernetes/pki on a control-plane node", strings.Join(missing, ", "))
	}
	if _, err := keyutil.ParsePrivateKeyPEM(c.secret["sa.key"]); err != nil {
		return c.badSecret("has an sa.key that is not a private key. Copy it from /etc/kubernetes/pki")
	}
	trusted, _ := cert.ParseCertsPEM(clusterCA) // Resolve has checked it.
	for _, name := range []string{"ca", "front-proxy-ca", "etcd-ca", "external-etcd"} {
		if !needed[name+".key"] {
			continue
		}
		switch pair, err := c.pair(name); {
		case err != nil:
			return err
		case now.After(pair.Leaf.NotAfter):
			return c.badSecret("has a %s.crt that expired on %s. Copy the renewed one", name, pair.Leaf.NotAfter.Format(time.DateOnly))
		case name == "ca" && !slices.ContainsFunc(trusted, pair.Leaf.Equal):
			return c.badSecret("has a ca.crt that is not this cluster's. Copy the PKI from one of its control-plane nodes")
		}
	}
	return nil
}
