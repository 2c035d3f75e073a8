package openstack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

// dashboard has the form in which Horizon offers the file.
const dashboard = `# A comment.
clouds:
  openstack:
    auth:
      auth_url: https://keystone.example.com:5000
      username: "ops"
      password: 0123
      project_id: abc
      project_name: "ops"
      user_domain_name: "Default"
    regions:
    - one
    - name: two
    region_name: "one"
    interface: "public"
    identity_api_version: 3
`

func TestAFileGivesTheSameLoginHoweverItWasSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dashboard)
	for name, text := range map[string]string{
		"clean": dashboard, "CRLF": strings.ReplaceAll(dashboard, "\n", "\r\n"), "a byte-order mark": "\ufeff" + dashboard, "UTF-16": utf16,
		"a version in the URL": strings.Replace(dashboard, ":5000", ":5000/v3/", 1), "an older name": strings.Replace(dashboard, `interface: "public"`, "endpoint_type: publicURL", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OS_REGION_NAME", "elsewhere")
			t.Setenv("OS_PASSWORD", "the operator's own")
			NewWithT(t).Expect(endpoint{cloudsYAML: text}.parse()).To(WithTransform(func(c credentials) []string {
				return []string{c.auth.IdentityEndpoint, c.auth.Username, c.auth.Password, c.auth.DomainName, c.auth.Scope.ProjectID, c.auth.Scope.ProjectName, c.where.Region, string(c.where.Availability)}
			}, Equal([]string{"https://keystone.example.com:5000/v3/", "ops", "0123", "Default", "abc", "", "one", "public"})))
		})
	}
}

func entry(auth, rest string) string {
	return "clouds: {a: {auth: {auth_url: 'https://keystone.example.com', " + auth + "}, " + rest + "}}"
}

func TestKeystoneGetsOnlyWhatItTakesTogether(t *testing.T) {
	for auth, want := range map[string]tokens.AuthOptions{
		"application_credential_id: i, application_credential_secret: s, project_id: p, password: x": {ApplicationCredentialID: "i", ApplicationCredentialSecret: "s", DomainID: "default"},
		"application_credential_name: n, application_credential_secret: s, user_id: u":               {ApplicationCredentialName: "n", ApplicationCredentialSecret: "s", UserID: "u"},
		"username: u, password: x, project_name: p, domain_name: d":                                  {Username: "u", Password: "x", DomainName: "d", Scope: tokens.Scope{ProjectName: "p", DomainName: "d"}},
		"username: u, password: x, project_name: p, user_domain_id: i, user_domain_name: n":          {Username: "u", Password: "x", DomainID: "i", Scope: tokens.Scope{ProjectName: "p", DomainID: "default"}},
	} {
		g := NewWithT(t)
		c, err := endpoint{cloudsYAML: entry(auth, "")}.parse()
		g.Expect(err).NotTo(HaveOccurred())
		want.IdentityEndpoint = "https://keystone.example.com/v3/"
		g.Expect(c.auth).To(Equal(want))
		scope, err := c.auth.ToTokenV3ScopeMap()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(c.auth.ToTokenV3CreateMap(scope)).NotTo(BeEmpty())
	}
}

func TestAMistakeIsNamedAndNoSecretIsQuoted(t *testing.T) {
	const login = "application_credential_id: i, application_credential_secret: hunter2"
	file := filepath.Join(t.TempDir(), "ca.pem")
	NewWithT(t).Expect(os.WriteFile(file, []byte("hunter2"), 0o600)).To(Succeed())
	for want, e := range map[string]endpoint{
		"at line 2":                     {cloudsYAML: "clouds:\n  a: hunter2"},
		"no entry under the key clouds": {cloudsYAML: "auth: {password: hunter2}"},
		"cloud: set it to one of the entries of clouds.yaml: a, b": {cloudsYAML: "clouds: {a: {}, b: {}}"},
		"entries of clouds.yaml: a":                                {cloudsYAML: entry(login, ""), cloud: "c"},
		"needs auth.auth_url":                                      {cloudsYAML: "clouds: {a: {profile: some-cloud}}"},
		"needs application_credential_id":                          {cloudsYAML: entry("token: hunter2", "")},
		"needs project_id":                                         {cloudsYAML: entry("username: u, password: hunter2", "")},
		"the operator reads none":                                  {cloudsYAML: entry(login, "cacert: "+file)},
		"remove cert and key":                                      {cloudsYAML: entry(login, "cert: "+file)},
		"ca.crt has no PEM certificate":                            {cloudsYAML: entry(login, ""), ca: "hunter2"},
	} {
		_, err := e.parse()
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("hunter2")))))
	}
}
