package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/managednode/operator/cloudinit"
)

// TaskFile is where the Job's pod has its task.
const TaskFile = "/task/task.json"

// The exit codes of a task that has failed. Any other says nothing about the task.
const (
	ExitRolledBack = 3
	ExitUnknown    = 4
)

// unitText runs the program through the shell, since SELinux lets systemd start none from /var/lib.
const unitText = `[Unit]
Description=Change this Kubernetes node in place
After=network.target
ConditionPathExists=` + taskFile + `
[Service]
ExecStart=/bin/sh -c 'exec ` + taskDir + `/agent work'
Restart=on-failure
RestartSec=5
KillMode=process
[Install]
WantedBy=multi-user.target
`

// FollowInPod is the main function of the Job's container for one step. It returns the exit code.
func FollowInPod(ctx context.Context, step string) int {
	messages, _ := os.OpenFile("/dev/termination-log", os.O_WRONLY|os.O_TRUNC, 0) // Without it, the log has the message.
	task, _, errTask := load[cloudinit.Task](Host{}, TaskFile)
	program, errProgram := os.ReadFile("/proc/self/exe")
	end, err := result{}, errors.Join(errTask, errProgram, syscall.Chroot("/proc/1/root"), os.Chdir("/"))
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); task.Server == "" && host != "" {
		task.Server = net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	if err == nil {
		end, err = ThisHost().follow(ctx, task, step, program)
	}
	if err != nil {
		end = result{Code: 1, Message: err.Error()}
	}
	fmt.Println(end.Message)
	fmt.Fprint(messages, end.Message)
	return end.Code
}

// follow starts the task if need be, and returns once the step is done, or the task has ended. The last step waits for that end.
func (h Host) follow(ctx context.Context, task cloudinit.Task, step string, program []byte) (result, error) {
	if !slices.ContainsFunc(task.Steps, func(s cloudinit.Step) bool { return s.Name == step }) {
		return result{}, fmt.Errorf("the task has no step %q", step)
	}
	for {
		// The task's file goes after its result is written, so it is read first.
		current, busy, errTask := load[cloudinit.Task](h, taskFile)
		progress, _, errJournal := load[journal](h, journalFile)
		end, ended, errResult := load[result](h, resultFile(task.ID))
		switch err := errors.Join(errTask, errJournal, errResult); {
		case err != nil, ended:
			return end, err
		case !busy:
			if err := h.install(task, program); err != nil {
				return end, err
			}
		case current.ID == task.ID && progress.Failure == "" && slices.Contains(progress.Done, step) && step != task.Steps[len(task.Steps)-1].Name:
			return end, nil
		}
		// The pod that wrote the task may have been killed before it got this far.
		if err := h.run(ctx, "systemctl is-active --quiet "+unit+" || [ ! -e "+taskFile+" ] || { systemctl enable --quiet "+unit+" && systemctl start "+unit+"; }"); err != nil {
			return end, fmt.Errorf("starting the agent's unit: %w", err)
		}
		for range 3 {
			if !h.sleep(ctx) {
				return end, ctx.Err()
			}
		}
	}
}

func (h Host) install(task cloudinit.Task, program []byte) error {
	if err := errors.Join(os.RemoveAll(h.Root+taskDir), os.MkdirAll(h.Root+taskDir, 0o700)); err != nil {
		return err
	}
	if err := errors.Join(h.write(rootOwnedFile(taskDir+"/agent", program, 0o700)), h.write(rootOwnedFile(unitFile, []byte(unitText), 0o644))); err != nil {
		return err
	}
	return store(h, taskFile, task)
}
