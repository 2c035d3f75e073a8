package clusterid

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestChoose(t *testing.T) {
	g := NewWithT(t)
	owned := func(owners ...string) (nodes []metav1.PartialObjectMetadata) {
		for _, owner := range owners {
			nodes = append(nodes, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.OwnerAnnotation: owner}}})
		}
		return nodes
	}
	g.Expect(choose("uid", owned(""))).To(Equal("uid"))
	g.Expect(choose("uid", owned("old/a", "", "old/b"))).To(Equal("old"))
	g.Expect(choose("uid", owned("old/a", "uid/b"))).Error().To(MatchError(ContainSubstring("(old, uid)")))
}
