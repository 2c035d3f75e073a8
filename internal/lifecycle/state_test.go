package lifecycle

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
)

// declaredStates reads the constants of type State from the source.
func declaredStates(g *WithT) (states []string) {
	source, err := os.ReadFile("state.go")
	g.Expect(err).NotTo(HaveOccurred())
	for _, found := range regexp.MustCompile(`(?m)^\t\w+ +State = "(\w+)"`).FindAllSubmatch(source, -1) {
		states = append(states, string(found[1]))
	}
	g.Expect(states).To(ContainElement(string(StateReady)))
	return states
}

func TestEachStateHasADecider(t *testing.T) {
	g := NewWithT(t)
	for _, state := range declaredStates(g) {
		g.Expect(deciders).To(HaveKey(State(state)))
	}
}

func TestTheDocsShowEachState(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/concepts/states.md")
	g.Expect(err).NotTo(HaveOccurred())
	drawn, described := sets.New[string](), sets.New[string]()
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\S+) --> ([^\s:]+)`).FindAllStringSubmatch(string(page), -1) {
		drawn.Insert(arrow[1:]...).Delete("[*]")
	}
	for _, line := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(string(page), -1) {
		described.Insert(line[1])
	}
	g.Expect(sets.List(drawn)).To(ConsistOf(declaredStates(g)), "the diagram")
	g.Expect(sets.List(described)).To(ConsistOf(declaredStates(g)), "the table")
}
