package huawei_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func (r *rig) useKeys(k fake.Keys) {
	r.secrets = map[string]providers.Secret{fake.SecretName: {
		"accessKey": []byte(k.AccessKey + "\n"), "secretKey": []byte(k.SecretKey + "\n"), "securityToken": []byte(k.SecurityToken),
	}}
}

// usePodIdentity returns what rotates the token, in its file and at the agent.
func (r *rig) usePodIdentity(lifetime time.Duration) (rotate func(token string)) {
	r.spec.CredentialsSecret, r.spec.PodIdentity, r.secrets = "", true, nil
	file := filepath.Join(r.t.TempDir(), "token")
	r.t.Setenv("HC_CONTAINER_AUTHORIZATION_TOKEN_FILE", file)
	rotate = func(token string) {
		r.Expect(os.WriteFile(file, []byte(token+"\n"), 0o600)).To(Succeed())
		r.t.Setenv("HC_CONTAINER_CREDENTIALS_FULL_URI", r.fake.PodIdentity(token, lifetime))
	}
	rotate("first")
	return rotate
}

func (r *rig) checkAtOnce(n int) []error {
	cloud, errs := r.cloud(), make([]error, n)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { _, errs[i] = cloud.Check(r.t.Context(), nil) })
	}
	wg.Wait()
	return errs
}

func TestOpenMakesNoCall(t *testing.T) {
	r := newRig(t)
	r.usePodIdentity(time.Hour)
	r.Expect(r.cloud()).To(BeIdenticalTo(r.cloud()))
	r.Expect([]int{r.fake.Count(iaas.Any), r.fake.KeyFetches()}).To(HaveEach(BeZero()))
}

func TestOpenRefusesWhatIsMissing(t *testing.T) {
	for field, edit := range map[string]func(*rig){
		"credentialsSecret": func(r *rig) { r.useKeys(fake.Keys{}) },
		"secretKey":         func(r *rig) { r.useKeys(fake.Keys{AccessKey: fake.AccessKey}) },
		"clusterID":         func(r *rig) { r.spec.ClusterID = "" },
	} {
		t.Run(field, func(t *testing.T) {
			r := newRig(t)
			edit(r)
			_, err := r.provider.Open("group", v1alpha1.Provider{HuaweiCCE: r.spec}, r.secrets)
			r.Expect(err).To(failWith(providers.Invalid, field))
		})
	}
}

func TestCallsLeaveTheHomeDirectoryAlone(t *testing.T) {
	r, home := newRig(t), t.TempDir()
	t.Setenv("HOME", home)
	r.Expect(r.check(iaas.Network)).To(Succeed())
	r.Expect(os.ReadDir(home)).To(BeEmpty())
}

func TestTemporaryKeysNeedTheirToken(t *testing.T) {
	r := newRig(t)
	keys := r.fake.TemporaryKeys()
	r.useKeys(fake.Keys{AccessKey: keys.AccessKey, SecretKey: keys.SecretKey})
	r.Expect(r.check()).To(failWith(providers.Unauthorized, "security token"))

	r.useKeys(keys)
	r.destroy(r.launch(request("a")).Owner)
}

func TestARejectionDoesNotEchoTheKeys(t *testing.T) {
	r := newRig(t)
	keys := r.fake.TemporaryKeys()
	keys.SecretKey = "wrong"
	r.useKeys(keys)
	err := r.check()
	r.Expect(err).To(failWith(providers.Unauthorized, "signature", "x-security-token:[redacted]"))
	r.Expect(err.Error()).NotTo(ContainSubstring(keys.SecurityToken))
}

func TestRejectedKeysAreTriedOnceInThreeMinutes(t *testing.T) {
	r := newRig(t)
	r.useKeys(fake.Keys{AccessKey: fake.AccessKey, SecretKey: "wrong"})
	r.Expect(r.checkAtOnce(50)).To(HaveEach(failWith(providers.Unauthorized, "credentialsSecret")))
	r.awaitError(request("a").Owner, failWith(providers.Unauthorized))
	r.Expect(r.create(request("a"))).To(failWith(providers.Unauthorized))
	r.Expect(r.records).To(BeEmpty())
	r.clock.jump(2 * time.Minute)
	r.Expect(typed(r.check()).RetryAfter).To(BeNumerically("~", time.Minute, timeout))
	r.Expect(r.fake.Count(iaas.Any)).To(Equal(1))

	r.clock.jump(time.Minute)
	r.Expect(r.checkAtOnce(50)).To(HaveEach(failWith(providers.Unauthorized)))
	r.Expect(r.fake.Count(iaas.Any)).To(Equal(2))

	r.secrets = secretsOf(r.fake)
	r.Expect(r.check()).To(Succeed())
}

func TestPodIdentityKeepsKeysThatLast(t *testing.T) {
	r := newRig(t)
	r.usePodIdentity(24 * time.Hour)
	r.Expect(r.describe().Secrets).To(BeEmpty())
	r.destroy(r.launch(request("a")).Owner)
	r.Expect(r.fake.KeyFetches()).To(Equal(1))
}

func TestPodIdentityRenewsKeysUnderConcurrentCallsAndRotation(t *testing.T) {
	r := newRig(t)
	rotate := r.usePodIdentity(30 * time.Minute)
	r.Expect(r.check()).To(Succeed())
	r.Expect(r.checkAtOnce(20)).To(HaveEach(Succeed()))

	rotate("second")
	r.fake.RevokeKeys()
	r.Expect(r.checkAtOnce(20)).To(HaveEach(Succeed()))
	r.Expect(r.fake.KeyFetches()).To(BeNumerically(">", 40))
}

func TestPodIdentityReplacesRevokedKeys(t *testing.T) {
	r := newRig(t)
	r.usePodIdentity(24 * time.Hour)
	r.Expect(r.check()).To(Succeed())
	r.fake.RevokeKeys()
	r.Expect(r.check()).To(failWith(providers.Unauthorized, "agency"))
	r.clock.jump(3 * time.Minute)
	r.Expect(r.check()).To(Succeed())
}

func TestPodIdentitySaysWhatIsWrong(t *testing.T) {
	const uri = "HC_CONTAINER_CREDENTIALS_FULL_URI"
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer empty.Close()
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer silent.Close()

	for name, c := range map[string]struct {
		edit func(*rig)
		kind providers.Kind
		text string
	}{
		"not injected":           {func(r *rig) { r.t.Setenv(uri, "") }, providers.Unauthorized, "pod-identity.cce.io/injection"},
		"token refused":          {func(r *rig) { r.fake.PodIdentity("another", time.Hour) }, providers.Unauthorized, "the token is not valid"},
		"an answer without keys": {func(r *rig) { r.t.Setenv(uri, empty.URL) }, providers.Unauthorized, "has none"},
		"no answer":              {func(r *rig) { r.t.Setenv(uri, silent.URL) }, providers.Unavailable, "Pod Identity agent"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			// The SDK's chain would settle for these.
			t.Setenv("HUAWEICLOUD_SDK_AK", fake.AccessKey)
			t.Setenv("HUAWEICLOUD_SDK_SK", fake.SecretKey)
			r.usePodIdentity(time.Hour)
			c.edit(r)
			r.Expect(r.check()).To(failWith(c.kind, c.text))
			r.Expect(r.fake.Count(iaas.Any)).To(BeZero())
		})
	}
}
