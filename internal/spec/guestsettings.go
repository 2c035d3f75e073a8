package spec

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// The keys of the Secrets that guest settings name.
const (
	KeyUsername = "username"
	KeyPassword = "password"
	KeyUserData = "user-data"
)

// maxSecretUserData is the limit that the API server sets for cloudInit.
const maxSecretUserData = 32768

// GuestSecrets names the Secrets that GuestSettings needs.
func (g *Group) GuestSecrets() []string {
	return slices.DeleteFunc(asSet(append(g.CredentialsSecrets(), string(g.Spec.CloudInitSecret))), func(name string) bool { return name == "" })
}

// CredentialsSecrets names those of them whose content reaches running nodes too.
func (g *Group) CredentialsSecrets() (names []string) {
	if proxy := g.Spec.Guest.Proxy; proxy != nil {
		names = append(names, string(proxy.CredentialsSecret))
	}
	for _, r := range g.Spec.Guest.Registries {
		names = append(names, string(r.CredentialsSecret))
	}
	return slices.DeleteFunc(asSet(names), func(name string) bool { return name == "" })
}

// GuestSettings returns the group's guest settings with their credentials. secrets has those of GuestSecrets that exist.
func (g *Group) GuestSettings(secrets map[string]providers.Secret) (cloudinit.Guest, error) {
	guest := normalizeGuest(g.Spec.Guest)
	var failure error
	value := func(field string, name v1alpha1.SecretName, key string) string {
		secret, exists := secrets[string(name)]
		switch {
		case name == "":
		case !exists:
			failure = providers.Combine(failure, problem.Stalledf(v1alpha1.ReasonSecretNotFound, "spec.%s: Secret %s does not exist in the operator's namespace. Create it", field, name))
		case secret.Text(key) == "":
			failure = providers.Combine(failure, invalid("spec."+field, "Secret %s has no key %s; add it", name, key))
		}
		return secret.Text(key)
	}
	login := func(field string, name v1alpha1.SecretName) cloudinit.Credentials {
		return cloudinit.Credentials{Username: value(field, name, KeyUsername), Password: value(field, name, KeyPassword)}
	}
	if guest.Proxy != nil {
		guest.Proxy.Credentials = login("guest.proxy.credentialsSecret", g.Spec.Guest.Proxy.CredentialsSecret)
	}
	for i, r := range g.Spec.Guest.Registries {
		guest.Registries[i].Credentials = login(fmt.Sprintf("guest.registries[%d].credentialsSecret", i), r.CredentialsSecret)
	}
	if value("cloudInitSecret", g.Spec.CloudInitSecret, KeyUserData) != "" {
		guest.SecretUserData = string(secrets[string(g.Spec.CloudInitSecret)][KeyUserData])
	}
	if failure == nil && len(guest.SecretUserData) > maxSecretUserData {
		failure = invalid("spec.cloudInitSecret", "the user data has %d bytes, and at most %d fit; shorten it", len(guest.SecretUserData), maxSecretUserData)
	}
	return guest, failure
}

// normalizeGuest gives each value one spelling. Registries keep their order.
func normalizeGuest(in v1alpha1.Guest) cloudinit.Guest {
	out := cloudinit.Guest{NTPServers: WithoutRepeats(mapped(in.NTPServers, strings.ToLower)), KernelModules: WithoutRepeats(mapped(in.KernelModules, func(name string) string {
		return strings.ReplaceAll(name, "-", "_") // As modprobe does.
	}))}
	if p := in.Proxy; p != nil {
		out.Proxy = &cloudinit.Proxy{URL: canonicalURL(p.URL), NoProxy: asSet(mapped(p.NoProxy, func(item string) string { return strings.ToLower(strings.TrimPrefix(item, "*")) }))}
	}
	for _, text := range in.TrustedCAs {
		found, _ := certificates(text) // checkGuest reports it.
		out.TrustedCAs = asSet(append(out.TrustedCAs, found...))
	}
	for _, r := range in.Registries {
		out.Registries = append(out.Registries, cloudinit.Registry{Host: strings.ToLower(r.Host), Mirrors: WithoutRepeats(mapped(r.Mirrors, canonicalURL))})
	}
	if len(in.Sysctls) > 0 {
		out.Sysctls = map[string]string{}
	}
	for name, value := range in.Sysctls {
		out.Sysctls[name] = strings.Join(strings.Fields(string(value)), " ")
	}
	return out
}

func canonicalURL(text v1alpha1.URL) string {
	u, err := url.Parse(strings.TrimRight(string(text), "/"))
	if err != nil {
		return string(text)
	}
	u.Host = strings.ToLower(u.Host)
	return u.String()
}

// certificates splits a PEM bundle, and reports whether it has certificates and no other blocks.
func certificates(text string) (found []string, valid bool) {
	// YAML may have indented the lines, or folded them into one.
	rest := []byte(strings.NewReplacer("-----BEGIN ", "\n-----BEGIN ", "-----END ", "\n-----END ", "CERTIFICATE-----", "CERTIFICATE-----\n").Replace(text))
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return found, len(found) > 0 && len(found) == strings.Count(text, "-----BEGIN ")
		}
		if _, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			found = append(found, string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})))
		}
	}
}

var sysctlName = regexp.MustCompile(`^[a-z][a-z0-9_]*([./][-A-Za-z0-9_]+)+$`)

func (g *Group) checkGuest() (mistakes error) {
	in := g.Spec.Guest
	guest := normalizeGuest(in)
	if guest.Proxy != nil && strings.Count(guest.Proxy.URL, "/") > 2 {
		mistakes = providers.Combine(mistakes, invalid("spec.guest.proxy.url", "a proxy's URL has no path; write one such as http://proxy.example.com:3128"))
	}
	for i, text := range in.TrustedCAs {
		if _, valid := certificates(text); !valid {
			mistakes = providers.Combine(mistakes, invalid(fmt.Sprintf("spec.guest.trustedCAs[%d]", i), "it must hold PEM certificates and nothing else; paste each from -----BEGIN CERTIFICATE----- to its end"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.Sysctls)) {
		if !sysctlName.MatchString(name) || guest.Sysctls[name] == "" {
			mistakes = providers.Combine(mistakes, invalid("spec.guest.sysctls", "%q is not a kernel parameter with a value; write one such as vm.max_map_count: \"262144\"", name))
		}
	}
	if b := g.Spec.Bootstrap; len(in.Registries) > 0 && b != nil && b.External != nil {
		mistakes = providers.Combine(mistakes, problem.Stalledf(v1alpha1.ReasonUnsupported, "spec.guest.registries: with bootstrap.external, the container runtime is not known; configure it in cloudInitSecret"))
	}
	// containerd has one login for each host.
	secretOf := map[string]v1alpha1.SecretName{}
	for i, r := range guest.Registries {
		if slices.ContainsFunc(guest.Registries[:i], func(other cloudinit.Registry) bool { return other.Host == r.Host }) {
			mistakes = providers.Combine(mistakes, invalid(fmt.Sprintf("spec.guest.registries[%d].host", i), "%s is listed twice; remove one", r.Host))
		}
		for _, host := range r.LoginHosts() {
			secret := in.Registries[i].CredentialsSecret
			if secretOf[host] = cmp.Or(secretOf[host], secret); secret != "" && secretOf[host] != secret {
				mistakes = providers.Combine(mistakes, invalid(fmt.Sprintf("spec.guest.registries[%d].credentialsSecret", i), "%s has the credentials of Secret %s already; name that here too", host, secretOf[host]))
			}
		}
	}
	return mistakes
}

// normalizeGuestFields stores only whether there is a Secret. Neither its content nor its name is a reason to replace a machine.
func (s Settings) normalizeGuestFields(f Fields) {
	guest := normalizeGuest(s.Guest)
	if p := guest.Proxy; p != nil {
		f.set("guest.proxy.url", p.URL)
		f.setList("guest.proxy.noProxy", p.NoProxy)
		f.setFlag("guest.proxy.credentialsSecret", s.Guest.Proxy.CredentialsSecret != "")
	}
	f.setSecret("guest.trustedCAs", guest.TrustedCAs...)
	for i, r := range guest.Registries {
		f.setList("guest.registries["+r.Host+"].mirrors", r.Mirrors)
		f.setFlag("guest.registries["+r.Host+"].credentialsSecret", s.Guest.Registries[i].CredentialsSecret != "")
	}
	f.setList("guest.ntpServers", asSet(guest.NTPServers))
	for name, value := range guest.Sysctls {
		f.set("guest.sysctls["+name+"]", value)
	}
	f.setList("guest.kernelModules", asSet(guest.KernelModules))
	f.setFlag("cloudInitSecret", s.CloudInitSecret)
}
