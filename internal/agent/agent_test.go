package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/cloudinit"
)

// node is a Host whose files are real, and whose shell only records.
type node struct {
	*WithT
	Host
	t *testing.T

	mu      sync.Mutex
	scripts []string
	// onShell, if set, acts in the shell's place. silent says whether a URL does not answer.
	onShell func(script string) error
	silent  func(url string) bool
}

func newNode(t *testing.T, files map[string]string) *node {
	t.Parallel()
	n := &node{WithT: NewWithT(t), t: t, silent: func(string) bool { return false }}
	n.Host = Host{Root: t.TempDir(), Second: time.Millisecond, Answers: func(_ context.Context, url string) bool { return !n.silent(url) }}
	n.Shell = func(_ context.Context, script string) (string, error) {
		n.mu.Lock()
		n.scripts = append(n.scripts, script)
		n.mu.Unlock()
		if n.onShell == nil {
			return "", nil
		}
		if err := n.onShell(script); err != nil {
			return "said http://me:hunter2@proxy", err
		}
		return "", nil
	}
	for path, content := range files {
		n.Expect(n.write(rootOwnedFile(path, []byte(content), 0o644))).To(Succeed())
	}
	return n
}

func (n *node) file(path string) string {
	content, _ := os.ReadFile(n.Root + path)
	return string(content)
}

func (n *node) ran(script string) int {
	return strings.Count("\x00"+strings.Join(n.scripts, "\x00\x00")+"\x00", "\x00"+script+"\x00")
}

func taskOf(id string, steps ...cloudinit.Step) cloudinit.Task {
	return cloudinit.Task{ID: id, Steps: steps, Server: "api:6443", Timeout: time.Minute}
}

func (n *node) do(id string, steps ...cloudinit.Step) result {
	n.Expect(n.install(taskOf(id, steps...), nil)).To(Succeed())
	return n.resume(id)
}

func (n *node) resume(id string) result {
	n.Expect(n.Work(n.t.Context())).To(Succeed())
	n.Expect(n.Root + taskDir).NotTo(BeAnExistingFile())
	end, ended, err := load[result](n.Host, resultFile(id))
	n.Expect(ended).To(BeTrue(), "%v", err)
	return end
}

var (
	writes = cloudinit.Step{
		Name: "write", Owns: []string{"/etc/ours/*"}, Edits: []string{"/etc/shared"}, Shell: "apply", Undo: "undo",
		Files: []cloudinit.File{{Path: "/etc/ours/new", Content: "new", Mode: 0o600}},
	}
	fails  = cloudinit.Step{Name: "fail", Shell: "fail"}
	checks = cloudinit.Step{Name: "check", Check: 1000 * time.Second}
)

// editingNode has a shell that edits a shared file, and fails where told to.
func editingNode(t *testing.T) *node {
	n := newNode(t, map[string]string{"/etc/ours/old": "old", "/etc/shared": "theirs"})
	n.onShell = func(script string) error {
		switch script {
		case "apply":
			return os.WriteFile(n.Root+"/etc/shared", []byte("edited"), 0o600)
		case "fail":
			return errors.New("exit status 1")
		}
		return nil
	}
	return n
}

func (n *node) expectUntouched() {
	n.Expect(n.glob("/etc/ours/*")).To(ConsistOf("/etc/ours/old"))
	n.Expect(n.file("/etc/shared")).To(Equal("theirs"))
}

func TestATaskReplacesTheOperatorsFiles(t *testing.T) {
	n := editingNode(t)
	n.Expect(n.do("a", writes, checks)).To(BeZero())
	n.Expect(n.glob("/etc/ours/*")).To(ConsistOf("/etc/ours/new"))
	n.Expect(n.file("/etc/ours/new")).To(Equal("new\n"))
}

func TestAFailedStepRollsBackAllSteps(t *testing.T) {
	n := editingNode(t)
	n.Expect(n.do("a", writes, fails)).To(Equal(result{ExitRolledBack, "step fail has failed: exit status 1: said http://me:***@proxy. The change was rolled back"}))
	n.expectUntouched()
	n.Expect(n.ran("undo")).To(Equal(1))
}

func TestARollbackRestoresALinkAndItsTarget(t *testing.T) {
	n := editingNode(t)
	n.Expect(errors.Join(os.Rename(n.Root+"/etc/shared", n.Root+"/etc/real"), os.Symlink("real", n.Root+"/etc/shared"))).To(Succeed())
	edit := n.onShell
	n.onShell = func(script string) error {
		if err := edit(script); script != "apply" {
			return err
		}
		return n.write(rootOwnedFile("/etc/shared", []byte("as sed -i leaves it"), 0o644))
	}
	n.Expect(n.do("a", writes, fails).Code).To(Equal(ExitRolledBack))
	n.Expect(os.Readlink(n.Root + "/etc/shared")).To(Equal("real"))
	n.expectUntouched()
}

func TestTheCheck(t *testing.T) {
	for silenced, says := range map[string]string{"https://api:6443/healthz": "cannot reach the API server at https://api:6443", kubeletHealth: "the kubelet does not come back"} {
		t.Run(says, func(t *testing.T) {
			n := editingNode(t)
			n.silent = func(url string) bool { return url == silenced && n.file("/etc/shared") == "edited" }
			n.Expect(n.do("a", writes, checks)).To(And(HaveField("Code", ExitRolledBack), HaveField("Message", ContainSubstring(says))))
			n.expectUntouched()
		})
	}
}

func TestNothingChangesIfNothingCouldBeChecked(t *testing.T) {
	n := editingNode(t)
	n.silent = func(url string) bool { return url != kubeletHealth }
	n.Expect(n.do("a", writes, checks).Message).To(ContainSubstring("before the change"))
	n.Expect(n.ran("apply")).To(BeZero())
}

func TestAnOutcomeThatIsNotKnown(t *testing.T) {
	n, badUndo, final := editingNode(t), writes, writes
	badUndo.Undo, final.Irreversible = "fail", true
	n.Expect(n.do("a", badUndo, fails)).To(And(HaveField("Code", ExitUnknown), HaveField("Message", ContainSubstring("rollback has failed too"))))
	n.Expect(n.do("b", final, fails)).To(And(HaveField("Code", ExitUnknown), HaveField("Message", ContainSubstring("not rolled back"))))
	n.Expect(n.ran("undo")).To(BeZero())
}

func TestSomeoneElsesFileIsNotOverwritten(t *testing.T) {
	n := editingNode(t)
	n.Expect(n.do("a", cloudinit.Step{Name: "write", Files: []cloudinit.File{{Path: "/etc/shared", Content: "ours"}}}).Message).To(ContainSubstring("/etc/shared exists"))
	n.expectUntouched()
}

// A step that a reboot interrupts runs again, and a later rollback still finds the files of before its first run.
func TestATaskResumesAfterAReboot(t *testing.T) {
	n := editingNode(t)
	ctx, reboot := context.WithCancel(t.Context())
	edit := n.onShell
	n.onShell = func(script string) error {
		if err := edit(script); script != "apply" {
			return err
		}
		reboot()
		return ctx.Err()
	}
	n.Expect(n.install(taskOf("a", cloudinit.Step{Name: "first", Shell: "first"}, writes, fails), nil)).To(Succeed())
	n.Expect(n.Work(ctx)).To(MatchError(context.Canceled))
	n.onShell = edit
	n.Expect(n.resume("a").Code).To(Equal(ExitRolledBack))
	n.Expect([]int{n.ran("first"), n.ran("apply")}).To(Equal([]int{1, 2}))
	n.expectUntouched()
}

func TestPodsFollowATaskAndNeverRepeatIt(t *testing.T) {
	n, task := newNode(t, nil), taskOf("a", writes, checks)
	var (
		unit    sync.WaitGroup
		started sync.Once
	)
	n.onShell = func(script string) error {
		if strings.Contains(script, "systemctl start") {
			started.Do(func() { unit.Go(func() { n.Expect(n.Work(t.Context())).To(Succeed()) }) })
		}
		return nil
	}
	for _, step := range []string{"write", "check", "write", "check"} {
		n.Expect(n.follow(t.Context(), task, step, []byte("program"))).To(BeZero())
	}
	unit.Wait()
	n.Expect(n.ran("apply")).To(Equal(1))
	n.Expect(filepath.Glob(n.Root + agentDir + "/*")).To(ConsistOf(n.Root + resultsDir))
}
