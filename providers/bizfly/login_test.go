package bizfly_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
)

func TestLogsInAgainOnceWhenTheTokenEnds(t *testing.T) {
	for method, secret := range map[string]providers.Secret{
		"password":   {"username": []byte(fake.Username), "password": []byte(fake.Password + "\n")},
		"credential": {"applicationCredentialID": []byte(fake.CredentialID), "applicationCredentialSecret": []byte(fake.CredentialSecret)},
	} {
		for _, expiry := range []fake.Expiry{fake.ExpireAt, fake.ExpiresAt, fake.NoExpiry} {
			t.Run(fmt.Sprint(method, expiry), func(t *testing.T) {
				r := newRig(t, fake.Quirks{Expiry: expiry})
				r.secrets[fake.CredentialsSecret] = secret
				for logins := 1; logins <= 2; logins++ {
					c, errs := r.cloud(), make([]error, 4)
					var callers sync.WaitGroup
					for i := range errs {
						callers.Go(func() { _, errs[i] = c.Check(r.ctx, nil) })
					}
					callers.Wait()
					r.Expect(errs).To(HaveEach(Succeed()))
					r.Expect(r.fake.Calls(fake.Login)).To(Equal(logins))
					r.fake.RevokeTokens()
				}
			})
		}
	}
}

func TestRepeatsACreateCallWhoseTokenHasEnded(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.fake.Intercept(fake.CreateServer, func(w http.ResponseWriter, _ *http.Request) {
		r.fake.Intercept(fake.CreateServer, nil)
		r.fake.RevokeTokens()
		w.WriteHeader(http.StatusUnauthorized)
	})
	r.Expect(r.sent(request("a")).UserData).To(Equal(userData))
	r.Expect(r.fake.Calls(fake.CreateServer)).To(Equal(2))
	r.Expect(r.fake.Machines()).To(HaveLen(1))
}

func TestBacksOffFromAWrongPassword(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.secrets[fake.CredentialsSecret]["password"] = []byte("hunter2")
		for range 3 {
			err := r.check()
			r.Expect(err).To(failWith(providers.Unauthorized, "credentialsSecret"))
			r.Expect(typed(err)).To(And(HaveField("RetryAfter", BeNumerically(">", 2*time.Minute)), HaveField("Message", Not(ContainSubstring("hunter2")))))
		}
		r.Expect(r.fake.Calls(fake.Login)).To(Equal(1))
		r.clock.jump(4 * time.Minute)
		r.Expect(r.check()).To(failWith(providers.Unauthorized))
		r.Expect(r.fake.Calls(fake.Login)).To(Equal(2))

		r.secrets = secretsOf(r.fake)
		r.Expect(r.check()).To(Succeed(), "a corrected Secret is tried at once")
	})
}

func TestRefusesHalfASecret(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	delete(r.secrets[fake.CredentialsSecret], "password")
	r.Expect(r.open()).Error().To(failWith(providers.Invalid, "credentialsSecret", "applicationCredentialID"))
}

func TestHoldsToOneProject(t *testing.T) {
	r := newRig(t, fake.Quirks{IgnoresProject: true})
	r.spec.ProjectID = "another"
	r.Expect(r.check()).To(failWith(providers.Invalid, "projectID", fake.Project))

	r.fake.SetQuirks(fake.Quirks{LoginOmitsProject: true})
	r.spec.ProjectID = ""
	r.Expect(r.check()).To(failWith(providers.Invalid, "projectID"))
	r.spec.ProjectID = fake.Project
	r.Expect(r.check()).To(Succeed())
}

func TestRegions(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	base := r.spec.Endpoint
	for region, suffix := range map[v1alpha1.Name]v1alpha1.URL{"hn": "/", "HANOI": "/api", "HaNoi": "/api/"} {
		r.spec.Region, r.spec.Endpoint = region, base+suffix
		r.Expect(r.cloud().Check(r.ctx, nil)).To(HaveField("Scope", "HaNoi/"+fake.Project))
	}
	r.Expect(r.fake.Calls(fake.Login)).To(Equal(1), "all spellings share a session")

	r.spec.Region = "VC-HaNoi"
	r.Expect(r.check()).To(failWith(providers.Invalid, ".region", "HaNoi, HoChiMinh"))
	r.spec.Region = "hcm"
	r.Expect(r.check()).To(failWith(providers.Invalid, ".zones", "HCM1"))
	r.spec.Zones = []v1alpha1.Name{"HCM1"}
	r.Expect(r.check()).To(Succeed())
	req := request("a")
	req.Zone = "HCM1"
	r.Expect(r.launch(req).Location).To(Equal("HoChiMinh/HCM1/a"))
}

func TestSendsNoPasswordToWhatIsNotTheGateway(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.fake.Fail(fake.ListCatalog, http.StatusNotFound)
	r.Expect(r.check()).To(failWith(providers.Invalid, ".endpoint"))
	r.Expect(r.fake.Calls(fake.Login)).To(BeZero())
}
