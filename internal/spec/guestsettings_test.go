package spec

import (
	"encoding/pem"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

func groupOf(t *testing.T, text string) *Group {
	t.Helper()
	var group v1alpha1.NodeGroup
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte("{"+onVSphere+text+"}"), &group.Spec)).To(Succeed())
	return NewGroup(&group, all.Describe)
}

func certificate() string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestACertificateAsPeoplePasteIt(t *testing.T) {
	clean := certificate()
	for name, text := range map[string]string{
		"from Windows":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"indented":         strings.ReplaceAll("\n"+clean, "\n", "\n    "),
		"folded":           strings.ReplaceAll(clean, "\n", " "),
		"with its subject": "subject=CN = Example\n" + clean,
		"twice":            clean + clean,
	} {
		g, group := NewWithT(t), groupOf(t, "guest: {trustedCAs: ["+strconv.Quote(text)+"]}")
		g.Expect(group.checkGuest()).To(Succeed(), name)
		g.Expect(group.GuestSettings(nil)).To(HaveField("TrustedCAs", []string{clean}), name)
	}
}

func TestGuestSettingsThatAreRefused(t *testing.T) {
	clean := certificate()
	for text, want := range map[string]string{
		"guest: {proxy: {url: 'http://proxy/proxy.pac'}}":                                                             "spec.guest.proxy.url",
		"guest: {trustedCAs: [/etc/ssl/ca.pem]}":                                                                      "spec.guest.trustedCAs[0]",
		"guest: {trustedCAs: [" + strconv.Quote(clean[:len(clean)/2]) + "]}":                                          "spec.guest.trustedCAs[0]",
		"guest: {trustedCAs: [" + strconv.Quote(clean+strings.ReplaceAll(clean, "CERTIFICATE", "PRIVATE KEY")) + "]}": "spec.guest.trustedCAs[0]",
		"guest: {sysctls: {'vm.swappiness = 1': '2'}}":                                                                "spec.guest.sysctls",
		"guest: {registries: [{host: Docker.io}, {host: docker.io}]}":                                                 "listed twice",
		"guest: {registries: [{host: a, mirrors: ['https://m/v2/a'], credentialsSecret: a}, {host: b, mirrors: ['https://m/v2/b'], credentialsSecret: b}]}": "registries[1].credentialsSecret",
		"guest: {registries: [{host: a}]}, bootstrap: {external: {}}":                                                                                       "bootstrap.external",
	} {
		NewWithT(t).Expect(groupOf(t, text).checkGuest()).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestGuestSecrets(t *testing.T) {
	g, group := NewWithT(t), groupOf(t, "cloudInitSecret: extra, guest: {proxy: {url: 'http://p', credentialsSecret: login}, registries: [{host: a, credentialsSecret: login}]}")
	g.Expect(group.GuestSecrets()).To(ConsistOf("extra", "login"))
	secrets := map[string]providers.Secret{"login": {KeyUsername: []byte("ops\n")}}
	refusal := func() error { _, err := group.GuestSettings(secrets); return err }
	g.Expect(refusal()).To(MatchError(ContainSubstring("spec.guest.proxy.credentialsSecret: Secret login has no key password")))
	secrets["login"][KeyPassword] = []byte(" hunter2 \r\n")
	g.Expect(refusal()).To(MatchError(ContainSubstring("spec.cloudInitSecret: Secret extra does not exist")))
	secrets["extra"] = providers.Secret{KeyUserData: make([]byte, maxSecretUserData+1)}
	g.Expect(refusal()).To(MatchError(ContainSubstring("shorten it")))
	secrets["extra"][KeyUserData] = []byte("runcmd: [a]\n")
	g.Expect(group.GuestSettings(secrets)).To(And(HaveField("Proxy.Credentials", cloudinit.Credentials{Username: "ops", Password: " hunter2 "}), HaveField("SecretUserData", "runcmd: [a]\n")))
}
