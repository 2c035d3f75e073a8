//go:build guest

package guest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const etcdURL = "https://" + frontNet + "1:2379"

// Version, address and socket are explicit, so that kubeadm looks nothing up.
const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ` + frontNet + `1}
nodeRegistration: {name: host, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
controlPlaneEndpoint: ` + endpoint + `
imageRepository: images.test
encryptionAlgorithm: ECDSA-P256
`

// startControlPlane runs on the host what kubeadm init would run in pods, and returns the administrator's kubeconfig.
func startControlPlane() string {
	config := fmt.Sprintf(kubeadmConfig, strings.TrimSpace(run(asset("kubeadm"), "version", "--output=short")))
	pki := filepath.Join(dir, "pki")
	// Joining nodes read the uploaded configuration, so that one must not name the host's folder.
	local, shared := write("local.yaml", config+"certificatesDir: "+pki+"\n"), write("shared.yaml", config)
	run(asset("kubeadm"), "init", "phase", "certs", "all", "--config", local)
	for _, user := range []string{"super-admin", "controller-manager", "scheduler"} {
		run(asset("kubeadm"), "init", "phase", "kubeconfig", user, "--config", local, "--kubeconfig-dir", dir)
	}
	admin := filepath.Join(dir, "super-admin.conf")

	daemon(cmp.Or(os.Getenv("GUEST_ETCD"), "etcd"), strings.NewReplacer("PKI", pki, "HOST", "https://"+frontNet+"1").Replace(`--name=host --data-dir=`+dir+`/etcd
		--listen-client-urls=HOST:2379 --advertise-client-urls=HOST:2379 --listen-peer-urls=HOST:2380 --initial-advertise-peer-urls=HOST:2380 --initial-cluster=host=HOST:2380
		--client-cert-auth --trusted-ca-file=PKI/etcd/ca.crt --cert-file=PKI/etcd/server.crt --key-file=PKI/etcd/server.key
		--peer-client-cert-auth --peer-trusted-ca-file=PKI/etcd/ca.crt --peer-cert-file=PKI/etcd/peer.crt --peer-key-file=PKI/etcd/peer.key`))
	daemon("kube-apiserver", strings.ReplaceAll(`--etcd-servers=`+etcdURL+` --etcd-cafile=PKI/etcd/ca.crt
		--etcd-certfile=PKI/apiserver-etcd-client.crt --etcd-keyfile=PKI/apiserver-etcd-client.key --allow-privileged --advertise-address=`+frontNet+`1 --service-cluster-ip-range=10.96.0.0/12
		--authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction --enable-bootstrap-token-auth
		--tls-cert-file=PKI/apiserver.crt --tls-private-key-file=PKI/apiserver.key --client-ca-file=PKI/ca.crt
		--kubelet-client-certificate=PKI/apiserver-kubelet-client.crt --kubelet-client-key=PKI/apiserver-kubelet-client.key
		--kubelet-certificate-authority=PKI/ca.crt --kubelet-preferred-address-types=InternalIP
		--service-account-issuer=https://kubernetes.default.svc --service-account-key-file=PKI/sa.pub --service-account-signing-key-file=PKI/sa.key`, "PKI", pki))
	kubectl := []string{"--kubeconfig", admin, "--cache-dir", filepath.Join(dir, "cache")}
	Eventually(func() error {
		return exec.CommandContext(ctx, asset("kubectl"), append(kubectl, "get", "--raw=/readyz")...).Run()
	}).Should(Succeed())
	daemon("kube-controller-manager", strings.ReplaceAll(`--kubeconfig=`+dir+`/controller-manager.conf --leader-elect=false --secure-port=0
		--controllers=*,bootstrapsigner,tokencleaner --use-service-account-credentials --flex-volume-plugin-dir=`+dir+`/flex
		--cluster-signing-cert-file=PKI/ca.crt --cluster-signing-key-file=PKI/ca.key --root-ca-file=PKI/ca.crt --service-account-private-key-file=PKI/sa.key`, "PKI", pki))
	daemon("kube-scheduler", "--kubeconfig="+dir+"/scheduler.conf --leader-elect=false --secure-port=0")

	run(asset("kubeadm"), "init", "phase", "upload-config", "all", "--config", shared, "--kubeconfig", admin)
	run(asset("kubeadm"), "init", "phase", "bootstrap-token", "--config", shared, "--kubeconfig", admin, "--skip-token-print")
	run(asset("kubectl"), append(kubectl, "create", "clusterrolebinding", "kubelet-api", "--clusterrole=system:kubelet-api-admin", "--user=kube-apiserver-kubelet-client")...)
	return admin
}

// background keeps Ctrl-C from a process, so that the clean-up ends each one in its turn.
func background() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func daemon(name, flags string) {
	if !filepath.IsAbs(name) {
		name = asset(name)
	}
	cmd := exec.CommandContext(ctx, name, strings.Fields(flags)...)
	cmd.Stdout = logFile(filepath.Base(name))
	cmd.Stderr, cmd.SysProcAttr = cmd.Stdout, background()
	Expect(cmd.Start()).To(Succeed())
	DeferCleanup(func() {
		Expect(cmd.Process.Kill()).To(Succeed())
		Expect(cmd.Wait()).To(MatchError("signal: killed"), "%s ended early", name)
	})
}
