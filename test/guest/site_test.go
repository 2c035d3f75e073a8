//go:build guest

package guest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/managednode/operator/test/sandbox"
)

const (
	// No guest can resolve these names, so it reaches them only through the proxy.
	mirrorHost, packageURL = "mirror.example.com", "http://packages.example.com/Release"
	downloadHost           = "dl.k8s.io"
	proxyLogin             = `corp\nodes:p@ss 'word'&$`
	mirrorLogin            = "puller:mirror-password"
	// shellImage has /pause and busybox.
	shellImage = "images.test/shell:1"
)

// site is a proxy, a registry mirror and a time server on the libvirt network lan.
type site struct {
	mirror *httptest.Server
	ca     []byte
	proxy  string
	// downloads is the folder that downloadHost and the package server serve.
	downloads string
	// served has a line for each request that was let in.
	served *gbytes.Buffer
}

func startSite() *site {
	s := &site{served: gbytes.NewBuffer(), downloads: GinkgoT().TempDir()}
	routes := http.NewServeMux()
	routes.Handle(mirrorHost+"/", s.guarded("Authorization", mirrorLogin, "WWW-Authenticate", http.StatusUnauthorized,
		registry(map[string]string{"pause": filepath.Join(image, "pause/pause"), "bin/sh": filepath.Join(image, "rootfs/bin/busybox")})))
	routes.Handle(mirrorHost+"/v2/library/managednode-operator/", registry(map[string]string{"agent": filepath.Join(sandbox.Root(), "bin", "agent")}))
	routes.Handle(downloadHost+"/", http.FileServer(http.Dir(s.downloads)))
	certificate, key, err := cert.GenerateSelfSignedCertKey(mirrorHost, nil, []string{downloadHost})
	Expect(err).NotTo(HaveOccurred())
	s.mirror, s.ca = httptest.NewUnstartedServer(routes), certificate
	s.mirror.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}}
	s.mirror.StartTLS()
	DeferCleanup(s.mirror.Close)

	proxy := httptest.NewUnstartedServer(s.guarded("Proxy-Authorization", proxyLogin, "Proxy-Authenticate", http.StatusProxyAuthRequired, s.forward))
	Expect(proxy.Listener.Close()).To(Succeed())
	proxy.Listener = must(new(net.ListenConfig).Listen(ctx, "tcp", lanNet+"1:0"))
	proxy.Start()
	DeferCleanup(proxy.Close)
	s.proxy = proxy.URL

	clock := must(new(net.ListenConfig).ListenPacket(ctx, "udp", lanNet+"1:123"))
	DeferCleanup(clock.Close)
	go func() {
		if _, _, err := clock.ReadFrom(make([]byte, 128)); err == nil {
			fmt.Fprintln(s.served, "NTP")
		}
	}()

	createSecret("proxy", login(proxyLogin))
	createSecret("mirror", login(mirrorLogin))
	return s
}

func login(text string) map[string]string {
	username, password, _ := strings.Cut(text, ":")
	return map[string]string{"username": username, "password": password + "\n"}
}

func createSecret(name string, data map[string]string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: name}, StringData: data}
	Expect(cluster.Client.Create(ctx, secret)).To(Succeed())
	DeferCleanup(func() error { return cluster.Client.Delete(ctx, secret) })
}

// guest returns a NodeGroup's settings for the site.
func (s *site) guest() string {
	return `
guest:
  proxy: {url: "` + s.proxy + `", credentialsSecret: proxy}
  trustedCAs: [` + strconv.Quote(string(s.ca)) + `]
  registries: [{host: images.test, mirrors: ["https://` + mirrorHost + `"], credentialsSecret: mirror}, {host: docker.io, mirrors: ["https://` + mirrorHost + `"], credentialsSecret: mirror}]
  ntpServers: [` + lanNet + `1]
  sysctls: {vm.max_map_count: "262144"}
  kernelModules: [iscsi_tcp]
`
}

func (s *site) guarded(header, login, challenge string, refusal int, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(header) != "Basic "+base64.StdEncoding.EncodeToString([]byte(login)) {
			w.Header().Set(challenge, `Basic realm="site"`)
			w.WriteHeader(refusal)
			return
		}
		fmt.Fprintln(s.served, r.Method, r.RequestURI)
		next(w, r)
	}
}

// forward leads to the mirror, and answers for the package server. It leads nowhere else, not even to the API server.
func (s *site) forward(w http.ResponseWriter, r *http.Request) {
	switch r.RequestURI {
	case packageURL:
		fmt.Fprintln(w, "Origin: test")
	case mirrorHost + ":443", downloadHost + ":443":
		mirror, errDial := new(net.Dialer).DialContext(ctx, "tcp", s.mirror.Listener.Addr().String())
		guest, _, err := http.NewResponseController(w).Hijack()
		if errors.Join(errDial, err) != nil {
			return
		}
		fmt.Fprint(guest, "HTTP/1.1 200 OK\r\n\r\n")
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from) // Either end may hang up.
			_ = to.Close()
		}
		go pipe(mirror, guest)
		pipe(guest, mirror)
	default:
		if r.Host == "packages.example.com" {
			http.FileServer(http.Dir(s.downloads)).ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}
}

// registry serves one image under every name. programs has the source of each of its files.
func registry(programs map[string]string) http.HandlerFunc {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for name, source := range programs {
		content := must(os.ReadFile(source))
		Expect(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})).To(Succeed())
		must(archive.Write(content))
	}
	Expect(archive.Close()).To(Succeed())

	const oci = "application/vnd.oci.image."
	digest := func(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }
	describe := func(kind, content string) string {
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, oci+kind, digest(content), len(content))
	}
	config := `{"architecture":"amd64","os":"linux","config":{"Entrypoint":["/pause"]},"rootfs":{"type":"layers","diff_ids":["` + digest(layer.String()) + `"]}}`
	manifest := `{"schemaVersion":2,"config":` + describe("config.v1+json", config) + `,"layers":[` + describe("layer.v1.tar", layer.String()) + `]}`
	blobs := map[string]string{digest(config): config, digest(layer.String()): layer.String()}
	return func(w http.ResponseWriter, r *http.Request) {
		content, isBlob := blobs[filepath.Base(r.URL.Path)]
		if !isBlob {
			content = manifest
			w.Header().Set("Content-Type", oci+"manifest.v1+json")
		}
		w.Header().Set("Docker-Content-Digest", digest(content))
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		fmt.Fprint(w, content)
	}
}

// runOnNode runs shell in a privileged pod on the only node, with that node's files under /host, and returns its output.
func runOnNode(shell string) string {
	GinkgoHelper()
	node := strings.TrimSpace(must(kubectl("get", "nodes", "--output=jsonpath={.items[0].metadata.name}")))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "shell-"}, Spec: corev1.PodSpec{
		NodeName: node, RestartPolicy: corev1.RestartPolicyNever, HostNetwork: true,
		Volumes: []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}},
		Containers: []corev1.Container{{
			Name: "shell", Image: shellImage, Command: []string{"/bin/sh", "-ec", "exec >/dev/termination-log 2>&1\n" + shell},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true)}, VolumeMounts: []corev1.VolumeMount{{Name: "host", MountPath: "/host"}},
		}},
	}}
	Expect(cluster.Client.Create(ctx, pod)).To(Succeed())
	Eventually(func() corev1.PodStatus { return read[corev1.Pod](pod.Namespace, pod.Name).Status }).Should(HaveField("Phase", BeElementOf(corev1.PodSucceeded, corev1.PodFailed)))
	end := read[corev1.Pod](pod.Namespace, pod.Name).Status.ContainerStatuses[0].State.Terminated
	Expect(cluster.Client.Delete(ctx, pod)).To(Succeed())
	Expect(end.ExitCode).To(BeZero(), end.Message)
	return end.Message
}
