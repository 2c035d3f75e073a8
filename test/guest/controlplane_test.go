//go:build guest

package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/test/sandbox"
)

// members asks the host's etcd, without the operator's client.
func members() string {
	pki := filepath.Join(dir, "pki", "etcd")
	return run(asset("etcdctl"), "--endpoints", etcdURL, "--cacert", pki+"/ca.crt", "--cert", pki+"/healthcheck-client.crt", "--key", pki+"/healthcheck-client.key", "member", "list")
}

// prepareControlPlane does once what lets further control-plane nodes join.
var prepareControlPlane = sync.OnceFunc(func() {
	Expect(os.Getenv("GUEST_ETCD")).NotTo(BeEmpty(), "run this through make test-guest-control-plane")
	// The command that the manual gives.
	secret := []string{"create", "secret", "generic", "pki", "--namespace", sandbox.Namespace}
	for key, file := range map[string]string{
		"ca.crt": "ca.crt", "ca.key": "ca.key", "sa.pub": "sa.pub", "sa.key": "sa.key", "front-proxy-ca.crt": "front-proxy-ca.crt",
		"front-proxy-ca.key": "front-proxy-ca.key", "etcd-ca.crt": "etcd/ca.crt", "etcd-ca.key": "etcd/ca.key",
	} {
		secret = append(secret, "--from-file="+key+"="+filepath.Join(dir, "pki", file))
	}
	must(kubectl(secret...))
	// This pod stands for the host's etcd, and is never scheduled.
	Eventually(cluster.Kubectl).WithArguments(ctx, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata:
  name: etcd-host
  namespace: kube-system
  labels: {component: etcd, tier: control-plane}
  annotations: {kubeadm.kubernetes.io/etcd.advertise-client-urls: %q}
spec: {schedulerName: none, containers: [{name: etcd, image: etcd}]}`, etcdURL), "apply", "--filename=-").ShouldNot(BeEmpty())
	must(kubectl("create", "clusterrolebinding", "kubeadm:cluster-admins", "--clusterrole=cluster-admin", "--group=kubeadm:cluster-admins"))
})

const (
	controlPlaneGroup = `
bootstrap: {kubeadm: {ignorePreflightErrors: [ImagePull]}} # There are no images of kube-proxy and CoreDNS.
controlPlane: {secret: pki}
cloudInit: |
  runcmd:
    - for image in /opt/*.tar; do ctr --namespace k8s.io images import "$image"; done
`
	controlPlaneNode = "controlPlane: true\n  memorySizeInMb: 3072"
)

var _ = DescribeTable("A real guest joins as a second control plane, and leaves the first one working", Label("control-plane"), func(create func()) {
	prepareControlPlane()
	create()
	awaitReady("second", 20*time.Minute)
	Expect(members()).To(MatchRegexp(`(?m)started, second, https://` + frontNet + `20:2380, .*, false$`))
	Expect(read[corev1.Node]("", "second").Spec.Taints).To(ContainElement(HaveField("Key", "node-role.kubernetes.io/control-plane")))
	Eventually(ourTokens).Should(BeEmpty())

	deleteAndExpectNothingLeft("second")
	Expect(members()).To(MatchRegexp(`\A\w+, started, host, .*\n\z`))
	must(kubectl("create", "configmap", "written-afterwards", "--append-hash", "--from-literal=on="+CurrentSpecReport().LeafNodeText))
},
	Entry("on vSphere", func() { apply("second", 20, controlPlaneGroup, controlPlaneNode) }),
	Entry("on libvirt", func() {
		_, group := startLibvirt()
		applyOnLibvirt(group, "second", controlPlaneGroup,
			"  "+controlPlaneNode+"\n  networks: [{network: 'bridge:front', address: "+frontNet+"20/24, gateway: "+frontNet+"1}]")
	}),
)
