package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/test/sandbox"
)

var profiles = flag.String("profiles", "", "A folder for the manager's log, and its CPU and heap profiles.")

// auditPolicy has the API server log each of the operator's writes, refused ones included.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: ["system:serviceaccount:managednode-system:managednode-manager"], verbs: [create, update, patch, delete]}]`

// manager is bin/manager, with the arguments of its Deployment.
type manager struct {
	*sandbox.Manager
	environment    *environment
	metrics, pprof string
}

func (w *environment) startManager() *manager {
	m := &manager{environment: w, metrics: sandbox.FreeAddress(), pprof: sandbox.FreeAddress()}
	args, log := []string{"--metrics-bind-address=" + m.metrics, "--metrics-secure=false"}, io.Discard
	if *profiles != "" {
		file := must(os.OpenFile(w.profile(".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
		w.closers = append(w.closers, func() { _ = file.Close() })
		args, log = append(args, "--pprof-bind-address="+m.pprof), file
	}
	m.Manager = must(w.cluster.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), log, args...))
	w.closers = append(w.closers, m.Kill)
	return m
}

func (w *environment) profile(suffix string) string {
	return filepath.Join(*profiles, strings.ReplaceAll(w.b.Name(), "/", "-")+suffix)
}

func (m *manager) get(address, path string) ([]byte, error) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(m.environment.b.Context(), http.MethodGet, "http://"+address+path, nil)))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// saveProfile does nothing unless profiles were asked for.
func (m *manager) saveProfile(suffix, path string) {
	if *profiles == "" {
		return
	}
	if profile, err := m.get(m.pprof, "/debug/pprof/"+path); err == nil {
		_ = os.WriteFile(m.environment.profile(suffix), profile, 0o600)
	}
}

// profileCPU covers the next 30 seconds. The manager must live until wait has returned.
func (m *manager) profileCPU() (wait func()) {
	var saving sync.WaitGroup
	saving.Go(func() { m.saveProfile(".cpu", "profile?seconds=30") })
	return saving.Wait
}

// metric adds up the series whose line begins with prefix. It is zero while the manager does not answer.
func (m *manager) metric(prefix string) (sum float64) {
	text, _ := m.get(m.metrics, "/metrics")
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, prefix) {
			sum += must(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64))
		}
	}
	return sum
}

func (m *manager) cpuSeconds() float64 { return m.metric("process_cpu_seconds_total") }

// cloudCalls asks vCenter, since the manager's metric leaves out the long polls of its watch.
func (m *manager) cloudCalls() float64 {
	if vc, ok := m.environment.cloud.(sandbox.VCenter); ok {
		return float64(vc.Count())
	}
	return m.metric("managednode_cloud_calls_total")
}

func (m *manager) passes() float64 { return m.metric("controller_runtime_reconcile_total") }

// peakMiB is the most resident memory that Linux has seen.
func (m *manager) peakMiB() float64 {
	status := must(os.ReadFile("/proc/" + strconv.Itoa(m.PID()) + "/status"))
	return must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}

// settle waits until the manager has made at least so many passes, and then none for a while.
func (m *manager) settle(atLeast int) {
	last := -1.0
	m.environment.Eventually(func() bool {
		before := last
		last = m.passes()
		return last == before && last >= float64(atLeast)
	}, 5*time.Minute, 2*time.Second).Should(BeTrue(), "the manager does not come to rest")
}

// writes counts the operator's writes by verb and resource. Those to its own Lease are left out.
type writes map[string]int

func (w *environment) writes() writes {
	counts := writes{}
	for lines := bufio.NewScanner(bytes.NewReader(must(os.ReadFile(filepath.Join(w.dir, "audit.log"))))); lines.Scan(); {
		var event struct {
			Verb           string
			ObjectRef      struct{ Resource, Subresource string }
			ResponseStatus struct{ Code int }
		}
		if json.Unmarshal(lines.Bytes(), &event) == nil && event.ObjectRef.Resource != "leases" {
			counts[event.Verb+" "+filepath.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)+" "+strconv.Itoa(event.ResponseStatus.Code)]++
		}
	}
	return counts
}

func (w writes) total() (sum float64) {
	for _, n := range w {
		sum += float64(n)
	}
	return sum
}
