package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/managednode/operator/api/v1alpha1"
)

// requestCertificate asks for a serving certificate as the kubelet of node.
func requestCertificate(node string, names []string, addresses ...string) *certificatesv1.CertificateSigningRequest {
	GinkgoHelper()
	var ips []net.IP
	for _, address := range addresses {
		ips = append(ips, net.ParseIP(address))
	}
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + node, Groups: []string{"system:nodes"}}
	subject := &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}
	return must(must(kubernetes.NewForConfig(config)).CertificatesV1().CertificateSigningRequests().Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: certificatesv1.KubeletServingSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
			Request:    must(cert.MakeCSR(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), subject, names, ips)),
		},
	}, metav1.CreateOptions{}))
}

var _ = Describe("A kubelet's serving certificate", func() {
	const static = "networks: [{network: VM Network, address: 10.0.0.5/24}]"
	approved := HaveField("Status.Conditions", ConsistOf(HaveField("Type", certificatesv1.CertificateApproved)))
	undecided := HaveField("Status.Conditions", BeEmpty())
	pending := func(reason string, mentions ...string) OmegaMatcher {
		return And(beReady(), haveCondition(v1alpha1.ConditionCertificatePending, metav1.ConditionTrue, reason, mentions...))
	}
	BeforeEach(func() { startOperator() })

	It("is mentioned in status while approval is off, and approved once it is on and the address is allowed", func() {
		group := create(newGroup())
		mn := readyNode("a", static)
		Expect(guestOf(mn).KubeletArgs).NotTo(HaveKey("rotate-server-certificates"))
		csr := requestCertificate("a", []string{"a"}, "10.0.0.5")
		Eventually(latest(mn)).Should(pending(v1alpha1.ReasonApprovalOff, csr.Name))
		Expect(get(csr)).To(undecided)

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.ApproveServingCertificates = true })
		Eventually(latest(mn)).Should(pending(v1alpha1.ReasonCertificateMismatch, "10.0.0.5", "spec.servingCertificateCIDRs"))
		Expect(get(csr)).To(undecided)

		edit(group, func(g *v1alpha1.NodeGroup) { g.Spec.ServingCertificateCIDRs = []v1alpha1.Address{"10.0.0.0/24"} })
		Eventually(latest(csr)).Should(approved)
		Eventually(latest(mn)).ShouldNot(HaveField("Status.Conditions", ContainElement(HaveField("Type", v1alpha1.ConditionCertificatePending))))
	})

	It("is no longer mentioned once a later request has been approved by hand", func() {
		create(newGroup())
		mn := readyNode("a", static)
		abandoned := requestCertificate("a", []string{"a"})
		Eventually(time.Now).Should(BeTemporally(">", abandoned.CreationTimestamp.Add(time.Second)))
		live := requestCertificate("a", []string{"a"})
		Eventually(latest(mn)).Should(pending(v1alpha1.ReasonApprovalOff, live.Name))
		must(cluster.Kubectl(ctx, "", "certificate", "approve", live.Name))
		Eventually(latest(mn)).ShouldNot(pending(v1alpha1.ReasonApprovalOff))
	})

	It("is approved for an address from the group's pool, and not for a lease that the group has not allowed", func() {
		create(newGroup("approveServingCertificates: true", "networks: [{network: VM Network, pools: [{from: 10.0.0.101, to: 10.0.0.120, prefixLength: 24}]}]"))
		readyNode("a")
		Eventually(latest(requestCertificate("a", []string{"a"}, "10.0.0.101"))).Should(approved)

		leased := readyNode("b", "networks: [{network: VM Network, dhcp: true}]")
		csr := requestCertificate("b", []string{"b"}, leased.Status.Addresses[0])
		Eventually(latest(leased)).Should(pending(v1alpha1.ReasonCertificateMismatch, csr.Name, "spec.servingCertificateCIDRs"))
		Expect(get(csr)).To(undecided)
	})

	Context("with approval on for every network", func() {
		BeforeEach(func() {
			create(newGroup("approveServingCertificates: true", "domain: example.test", "servingCertificateCIDRs: [0.0.0.0/0]"))
		})

		It("is approved for the node's own names and its lease", func() {
			mn := readyNode("a")
			Expect(guestOf(mn).KubeletArgs).To(HaveKeyWithValue("rotate-server-certificates", "true"))
			Eventually(latest(requestCertificate("a", []string{"a", "a.example.test"}, mn.Status.Addresses[0]))).Should(approved)
		})

		It("stays pending with an extra address, even one that the Node and the guest both claim", func() {
			mn := readyNode("a", static)
			node := get(nodeOf(mn))
			node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "10.96.0.1"})
			Expect(k8s.Status().Update(ctx, node)).To(Succeed())
			vc.ReportAddresses(vmOf(mn).ID, map[string][]string{vmOf(mn).NICs[0].MAC: {"10.0.0.5", "10.96.0.1"}})
			csr := requestCertificate("a", []string{"a"}, "10.0.0.5", "10.96.0.1")
			Eventually(latest(mn)).Should(pending(v1alpha1.ReasonCertificateMismatch, csr.Name, "10.96.0.1"))
			Expect(get(csr)).To(undecided)
		})

		It("stays pending for a lease that is another Node's address", func() {
			mn, other := readyNode("a"), readyNode("b", static)
			vc.ReportAddresses(vmOf(mn).ID, map[string][]string{vmOf(mn).NICs[0].MAC: other.Status.Addresses})
			csr := requestCertificate("a", nil, other.Status.Addresses...)
			Eventually(latest(mn)).Should(pending(v1alpha1.ReasonCertificateMismatch, csr.Name))
		})

		It("stays pending for a declared address that is another Node's", func() {
			mn := readyNode("a", static)
			create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "control-plane"}, Status: corev1.NodeStatus{
				Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.0.0.5"}},
			}})
			readyNode("b") // By now the operator has seen that Node.
			csr := requestCertificate("a", nil, "10.0.0.5")
			Eventually(latest(mn)).Should(pending(v1alpha1.ReasonCertificateMismatch, csr.Name))
		})

		It("is not decided for a Node that is not ours", func() {
			readyNode("a", static)
			create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}})
			foreign := requestCertificate("foreign", []string{"a"}, "10.0.0.5")
			Eventually(latest(requestCertificate("a", []string{"a"}))).Should(approved)
			Consistently(latest(foreign)).Should(undecided)
		})
	})
})
