package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/cloudinit"
)

const (
	kubeletHealth = "http://127.0.0.1:10248/healthz"
	// stableFor is how many checks in a row must pass. A kubelet answers for a moment before it finds that its settings do not fit the machine.
	stableFor = 15
)

// kubeconfigs are where the distributions tell the kubelet its server.
var kubeconfigs = []string{"/etc/kubernetes/kubelet.conf", "/var/lib/rancher/*/agent/kubelet.kubeconfig", "/var/lib/kubelet/kubeconfig", "/opt/cloud/cce/kubernetes/kubelet/kubeconfig"}

var serverInKubeconfig = regexp.MustCompile(`\bserver"?: *"?(https://[^\s",]+)`)

// answers opens a new connection, and sends no credentials. So the server's certificate does not matter, and neither does a refusal.
func answers(ctx context.Context, url string) bool {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < http.StatusInternalServerError
}

// findAnswering notes what the check can expect afterwards.
func (w *worker) findAnswering(ctx context.Context) error {
	if !slices.ContainsFunc(w.task.Steps, func(s cloudinit.Step) bool { return s.Check > 0 }) {
		return nil
	}
	urls := []string{kubeletHealth}
	add := func(server string) {
		if url := "https://" + strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/") + "/healthz"; server != "" && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	add(w.task.Server)
	for _, path := range w.glob(kubeconfigs...) {
		config, err := w.read(path)
		if err != nil {
			return err
		}
		if found := serverInKubeconfig.FindSubmatch(config.Content); found != nil {
			add(string(found[1]))
		}
	}
	for range stableFor {
		w.journal.Answering = slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return !w.Answers(ctx, url) })
		if len(w.journal.Answering) > 1 && w.journal.Answering[0] == kubeletHealth || !w.sleep(ctx) {
			break
		}
	}
	if !slices.ContainsFunc(w.journal.Answering, func(url string) bool { return url != kubeletHealth }) {
		return errors.New("the node does not reach the API server before the change, so the change could not be checked")
	}
	return nil
}

// check waits until all that answered before the task does so steadily.
func (w *worker) check(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit/time.Second*w.Second)
	defer cancel()
	silent := kubeletHealth
	for passed := 0; passed < stableFor && len(w.journal.Answering) > 0; passed++ {
		if i := slices.IndexFunc(w.journal.Answering, func(url string) bool { return !w.Answers(ctx, url) }); i >= 0 && ctx.Err() == nil {
			silent, passed = w.journal.Answering[i], -1
		}
		if !w.sleep(ctx) {
			return w.explain(context.WithoutCancel(ctx), silent)
		}
	}
	return nil
}

// lastErrors is a script that always fails, so that its output becomes an error.
const lastErrors = `journalctl --no-pager --output cat --lines 200 --unit kubelet --unit 'k3s*' --unit 'rke2-*' | grep -E '^[EF][0-9]{4} |level=fatal|^Error' | tail -n 1; exit 1`

func (w *worker) explain(ctx context.Context, silent string) error {
	if silent != kubeletHealth {
		return fmt.Errorf("the node cannot reach the API server at %s", strings.TrimSuffix(silent, "/healthz"))
	}
	return fmt.Errorf("the kubelet does not come back: %w", w.run(ctx, lastErrors))
}
