package managednode

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
)

func TestATokenIsFoundAgainUntilItIsRevoked(t *testing.T) {
	f := newFixture(t, running("a", ""))
	f.o.Group.Spec.Bootstrap = &v1alpha1.Bootstrap{Kubeadm: &v1alpha1.Kubeadm{}}
	read := func() *lifecycle.Token {
		f.Expect(f.readToken(t.Context())).To(Succeed())
		return f.o.Token
	}
	f.Expect(read()).To(BeNil())
	f.Expect(f.mintToken(t.Context())).To(Succeed())
	f.o.Token = nil
	f.Expect(read()).NotTo(BeNil())
	f.Expect(f.do(lifecycle.RevokeToken)).To(Succeed())
	f.memory = &memory{}
	f.Expect(read()).To(BeNil())
}
