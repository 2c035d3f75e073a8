package aws_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/aws"
)

const role = "arn:aws:iam::" + fake.Account + ":role/operator"

func (r *rig) tokenFile() string {
	file := filepath.Join(r.t.TempDir(), "token")
	r.Expect(os.WriteFile(file, []byte("projected"), 0o600)).To(Succeed())
	return file
}

func TestIRSAAndThenTheGroupsRole(t *testing.T) {
	r := newRig(t)
	t.Setenv("AWS_ROLE_ARN", role)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", r.tokenFile())
	r.spec.CredentialsSecret, r.spec.RoleARN, r.spec.ExternalID = "", role+"/other-operator", "tenant"
	r.Expect(r.check()).To(HaveField("Scope", fake.Account+"/"+fake.Region))
	r.Expect(r.fake.Assumed()).To(Equal([]string{role + " projected", role + "/other-operator tenant"}))

	r.spec.RoleARN = role + "/denied"
	r.Expect(errorOf(r.check())).To(And(beOfKind(providers.Unauthorized, "sts:AssumeRole"), HaveField("Reason", v1alpha1.ReasonInvalidCredentials)))
}

func TestPodIdentity(t *testing.T) {
	r := newRig(t)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") == "projected" {
			fmt.Fprint(w, `{"AccessKeyId": "ASIAPOD", "SecretAccessKey": "s", "Token": "t", "Expiration": "2100-01-01T00:00:00Z"}`)
		}
	}))
	defer agent.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", r.tokenFile())
	r.spec.CredentialsSecret = ""
	r.Expect(r.check()).Error().NotTo(HaveOccurred())
}

func TestTheNodesOwnRoleIsNeverUsed(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer metadata.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	r.spec.CredentialsSecret = ""
	r.Expect(errorOf(r.check())).To(beOfKind(providers.Unauthorized, "has no AWS credentials", "IRSA or Pod Identity"))
	r.Expect(calls.Load()).To(BeZero())
}

func TestAGroupWithoutAnEndpointStaysOnLoopbackInTests(t *testing.T) {
	r := newRig(t)
	r.Expect(os.Getenv("AWS_ENDPOINT_URL")).To(HavePrefix("http://127.0.0.1:"))
	r.spec.Endpoint = ""
	r.Expect(errorOf(r.check())).To(beOfKind(providers.Unavailable, "dial tcp 127.0.0.1:"))
	t.Setenv("AWS_ROLE_ARN", role)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", r.tokenFile())
	r.spec.CredentialsSecret = ""
	r.Expect(errorOf(r.check())).To(beOfKind(providers.Unavailable, "dial tcp 127.0.0.1:"))
}

func TestASecretIsChecked(t *testing.T) {
	r := newRig(t)
	open := func(secret providers.Secret) (providers.Cloud, error) {
		return r.provider.Open("lab", v1alpha1.Provider{AWS: r.spec}, map[string]providers.Secret{"aws": secret})
	}
	r.Expect(open(providers.Secret{"accessKey": []byte("k")})).Error().To(MatchError(ContainSubstring("AWS_ACCESS_KEY_ID")))
	pasted, err := open(providers.Secret{"AWS_ACCESS_KEY_ID": []byte(" " + fake.KeyID + "\r\n"), "AWS_SECRET_ACCESS_KEY": []byte(fake.SecretKey + "\n")})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(pasted.Check(t.Context(), nil)).Error().NotTo(HaveOccurred())
	r.fake.Revoke(true)
	r.Expect(errorOf(pasted.Check(t.Context(), nil))).To(beOfKind(providers.Unauthorized, "check the credentials"))

	r.spec.Endpoint = "http://gateway.invalid"
	r.Expect(open(secretsOf(r.fake)["aws"])).Error().To(MatchError(ContainSubstring("use https")))
}
