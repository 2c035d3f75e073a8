package huawei

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/test/sandbox/iaas"
)

func start(t *testing.T) *Server {
	t.Helper()
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// createNode sends CCE a valid create call, but for what edit changes.
func createNode(s *Server, edit func(*nodeBody)) (reply Reply) {
	body := nodeBody{Kind: "Node", APIVersion: "v3", Metadata: metadata{Name: "a"}, Spec: nodeSpec{
		Flavor: "c7.large.2", Zone: ZoneA, OS: OS, Count: 1, Login: login{KeyPair: KeyPair},
		RootVolume: volume{Size: 40, Type: "SSD"}, DataVolumes: []volume{{Size: 100, Type: "SSD"}},
	}}
	edit(&body)
	s.locked(func() { reply = s.createNode(request{body: []byte(encode(0, body).Body)}) })
	return reply
}

// The provider never sends these, so only this test shows that the fake would notice.
func TestCreateCallsThatCCERefuses(t *testing.T) {
	for want, edit := range map[string]func(*nodeBody){
		"metadata.name":  func(n *nodeBody) { n.Metadata.Name = "1st" },
		"count":          func(n *nodeBody) { n.Spec.Count = 0 },
		"az":             func(n *nodeBody) { n.Spec.Zone = "" },
		"os is required": func(n *nodeBody) { n.Spec.OS = "" },
		"exactly one":    func(n *nodeBody) { n.Spec.Login = login{} },
		"40 to 1024":     func(n *nodeBody) { n.Spec.RootVolume.Size = 39 },
		"100 to 32768":   func(n *nodeBody) { n.Spec.DataVolumes[0].Size = 99 },
		"20 to 32768":    func(n *nodeBody) { n.Spec.DataVolumes[0].Size, n.Spec.Storage = 19, &storage{} },
		"vgpaas":         func(n *nodeBody) { n.Spec.Storage = &storage{} },
		"iops":           func(n *nodeBody) { n.Spec.RootVolume.Type = "ESSD2" },
		"extNics":        func(n *nodeBody) { n.Spec.NICs.Extra = []nic{{SubnetID: SubnetID, FixedIPs: []string{"10.0.0.9"}}} },
		"20 taints":      func(n *nodeBody) { n.Spec.Taints = slices.Repeat([]taint{{Key: "a", Effect: "NoSchedule"}}, 21) },
		"not allowed": func(n *nodeBody) {
			n.Spec.Taints = []taint{{"node.kubernetes.io/network-unavailable", "", "NoSchedule"}}
		},
		"8 userTags": func(n *nodeBody) { n.Spec.Tags = make([]tag, 9) },
		"base64":     func(n *nodeBody) { n.Spec.Extend.PreInstall = "echo !" },
		"10240": func(n *nodeBody) {
			n.Spec.Extend.PreInstall, n.Spec.Extend.PostInstall = strings.Repeat("A", 10240), "AAAA"
		},
	} {
		t.Run(want, func(t *testing.T) {
			g, s := NewWithT(t), start(t)
			g.Expect(createNode(s, edit)).To(And(HaveField("Status", http.StatusBadRequest), HaveField("Body", ContainSubstring(want))))
			g.Expect(s.Leftovers()).To(BeEmpty())
		})
	}
}

type diary chan string

func (d diary) PowerOn(m iaas.Machine) {
	d <- fmt.Sprint("on ", m.Join.NodeName, " ", m.Join.ProviderID, " ", m.Join.Uninitialized)
}
func (d diary) Initialize(id string) { d <- "initialize " + id }
func (d diary) PowerOff(id string)   { d <- "off " + id }

func TestAGuestLivesAsLongAsItsNode(t *testing.T) {
	g, s, events := NewWithT(t), start(t), make(diary, 3)
	s.Connect(events)
	reply := createNode(s, func(n *nodeBody) { n.Spec.Tags = []tag{{Key: "team"}} })
	var created nodeBody
	g.Expect(json.Unmarshal([]byte(reply.Body), &created)).To(Succeed())
	g.Expect(created.Status).To(Equal(nodeStatus{Phase: "Build", JobID: created.Status.JobID}))
	g.Expect(created.Spec.Tags).To(BeEmpty())

	id := s.Machines()[0].ID
	g.Eventually(events, "10s").Should(Receive(Equal("on 10.0.0.100 " + created.Metadata.UID + " true")))
	g.Eventually(events, "10s").Should(Receive(Equal("initialize " + id)))
	thaw := s.Freeze()
	s.Destroy(id)
	g.Expect(s.Describe(id)).To(HaveSuffix("Deleting"))
	g.Expect(events).NotTo(Receive(), "the guest runs on while CCE deletes its node")
	thaw()
	g.Eventually(events, "10s").Should(Receive(Equal("off " + id)))
	g.Eventually(s.Leftovers, "10s").Should(BeEmpty())
}

func TestInquiriesThatBSSRefuses(t *testing.T) {
	for want, edit := range map[string]func(*inquiry){
		"project_id":     func(q *inquiry) { q.Project = "" },
		"1 to 100":       func(q *inquiry) { q.Products = slices.Repeat(q.Products, 101) },
		"id of its own":  func(q *inquiry) { q.Products = slices.Repeat(q.Products, 2) },
		"large.2.linux":  func(q *inquiry) { q.Products[0].Spec = "c7.large.2" },
		"UsageMeasure:4": func(q *inquiry) { q.Products[0].UsageMeasure = 5 },
		"CBC.6006":       func(q *inquiry) { q.Products[0].Spec = "none.linux" },
	} {
		t.Run(want, func(t *testing.T) {
			q := inquiry{Project: ProjectID, Products: []product{{"1", Region, "hws.service.type.ec2", "hws.resource.type.vm", "c7.large.2.linux", "Duration", "1", 4, 1}}}
			edit(&q)
			reply := start(t).ratePrices(request{&http.Request{Header: http.Header{"Content-Type": {"application/json"}}}, []byte(encode(0, q).Body)})
			NewWithT(t).Expect(reply).To(And(HaveField("Status", http.StatusBadRequest), HaveField("Body", ContainSubstring(want))))
		})
	}
}
