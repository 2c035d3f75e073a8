package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/cloudinit"
)

const (
	taskFile    = taskDir + "/task.json"
	journalFile = taskDir + "/journal.json"
	// undoTime limits the rollback of one step.
	undoTime = 10 * time.Minute
	bootTime = 2 * time.Minute
)

// result is kept for each task, so that a pod which runs late changes nothing.
type result struct {
	// Code is the pod's exit code.
	Code    int    `json:"code"`
	Message string `json:"message,omitempty"`
}

func resultFile(id string) string { return resultsDir + "/" + id + ".json" }

// journal is how far a task has got. It is written before each thing that it describes.
type journal struct {
	// Answering are the URLs that answered before the first step.
	Answering []string `json:"answering,omitempty"`
	// Begun has one item for each step that has begun.
	Begun []backup `json:"begun,omitempty"`
	Done  []string `json:"done,omitempty"`
	// Failure is set once the task is being rolled back.
	Failure string `json:"failure,omitempty"`
}

// backup undoes one step.
type backup struct {
	// Patterns are what the step may change, and Files what matched them before it did.
	Patterns []string `json:"patterns,omitempty"`
	Files    []file   `json:"files,omitempty"`
	// Links has the target of each symbolic link that matched. A step may put a file in its place.
	Links map[string]string `json:"links,omitempty"`
	// Undo is shell that precedes the step's own.
	Undo []string `json:"undo,omitempty"`
}

// worker is a task that is being carried out.
type worker struct {
	Host
	task    cloudinit.Task
	journal journal
}

// Work carries out the task that a pod has left, from where it has got to. After an error it is to be called again.
func (h Host) Work(ctx context.Context) error {
	w := &worker{Host: h}
	var errTask, errJournal error
	w.task, _, errTask = load[cloudinit.Task](h, taskFile)
	w.journal, _, errJournal = load[journal](h, journalFile)
	_, ended, errResult := load[result](h, resultFile(w.task.ID))
	if err := errors.Join(errTask, errJournal, errResult); err != nil || w.task.ID == "" {
		return err
	}
	if !ended {
		end := w.execute(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := errors.Join(h.run(ctx, "sync"), store(h, resultFile(w.task.ID), end)); err != nil {
			return err
		}
	}
	if err := h.run(ctx, "systemctl disable --quiet "+unit+" || true"); err != nil {
		return err
	}
	// The next task may be installed as soon as this one's folder is gone.
	const trash = agentDir + "/ended"
	return errors.Join(os.RemoveAll(h.Root+trash), os.Rename(h.Root+taskDir, h.Root+trash), os.RemoveAll(h.Root+trash))
}

func (w *worker) save() error { return store(w.Host, journalFile, w.journal) }

func (w *worker) execute(ctx context.Context) result {
	if w.journal.Failure == "" {
		err := w.runSteps(ctx)
		if err == nil || w.interrupted(ctx) {
			return result{}
		}
		// A full disk must not prevent the rollback.
		w.journal.Failure = err.Error()
		_ = w.save()
	}
	if slices.ContainsFunc(w.task.Steps[:len(w.journal.Begun)], func(s cloudinit.Step) bool { return s.Irreversible }) {
		return result{ExitUnknown, w.journal.Failure + ". The upgrade of a control plane is not rolled back"}
	}
	if err := w.rollBack(ctx); err != nil {
		return result{ExitUnknown, w.journal.Failure + ". The rollback has failed too: " + err.Error()}
	}
	return result{ExitRolledBack, w.journal.Failure + ". The change was rolled back"}
}

// interrupted waits for the end of a shutdown that is under way. What fails because of one is repeated at the next boot.
func (w *worker) interrupted(ctx context.Context) bool {
	for ctx.Err() == nil {
		if state, _ := w.Shell(ctx, "systemctl is-system-running"); strings.TrimSpace(state) != "stopping" { // It fails for most states.
			return false
		}
		w.sleep(ctx)
	}
	return true
}

func (w *worker) runSteps(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, w.task.Timeout)
	defer cancel()
	if len(w.journal.Begun) == 0 {
		if err := w.findAnswering(ctx); err != nil {
			return err
		}
	} else if next := w.task.Steps[min(len(w.journal.Done), len(w.task.Steps)-1)]; next.Check == 0 {
		// After a reboot the step may need the network and the API server. They may also need the step.
		_ = w.check(ctx, bootTime)
	}
	for _, step := range w.task.Steps[len(w.journal.Done):] {
		fmt.Println("Step", step.Name)
		if len(w.journal.Begun) == len(w.journal.Done) {
			w.journal.Begun = append(w.journal.Begun, backup{})
		}
		if err := w.runStep(ctx, step); err != nil {
			return fmt.Errorf("step %s has failed: %w", step.Name, err)
		}
		w.journal.Done = append(w.journal.Done, step.Name)
		if err := errors.Join(w.run(ctx, "sync"), w.save()); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) runStep(ctx context.Context, step cloudinit.Step) error {
	for _, do := range []func(context.Context, cloudinit.Step) error{w.writeFiles, w.editKeys, w.editNetplan, w.editKubelet} {
		if err := do(ctx, step); err != nil {
			return err
		}
	}
	if err := w.run(ctx, step.Shell); err != nil || step.Check == 0 {
		return err
	}
	return w.check(ctx, step.Check)
}

func (w *worker) backup() *backup { return &w.journal.Begun[len(w.journal.Begun)-1] }

// keep must precede a change to the files that match. It keeps them as they were when the step first began.
func (w *worker) keep(patterns ...string) error {
	b := w.backup()
	patterns = slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return slices.Contains(b.Patterns, pattern) })
	known, paths := w.glob(b.Patterns...), w.glob(patterns...)
	links, linked := w.links(patterns...)
	maps.Copy(links, b.Links)
	b.Links = links
	for _, f := range b.Files {
		known = append(known, f.Path)
	}
	for _, path := range append(paths, linked...) {
		if slices.Contains(known, path) {
			continue
		}
		f, err := w.read(path)
		if err != nil {
			return err
		}
		b.Files, known = append(b.Files, f), append(known, path)
	}
	b.Patterns = append(b.Patterns, patterns...)
	return w.save()
}

// replace is write with a backup.
func (w *worker) replace(f file) error {
	if err := w.keep(f.Path); err != nil {
		return err
	}
	return w.write(f)
}

func (w *worker) writeFiles(_ context.Context, step cloudinit.Step) error {
	if err := w.keep(slices.Concat(step.Owns, step.Edits)...); err != nil {
		return err
	}
	owned := w.glob(step.Owns...)
	for _, f := range step.Files {
		content := strings.TrimSuffix(f.Content, "\n") + "\n" // As the boothook writes it.
		if has, err := w.read(f.Path); err == nil && !slices.Contains(owned, f.Path) && string(has.Content) != content {
			return fmt.Errorf("%s exists, and is not the operator's; move its settings to the NodeGroup, and delete it", f.Path)
		}
		if err := w.replace(rootOwnedFile(f.Path, []byte(content), f.Mode)); err != nil {
			return err
		}
		owned = slices.DeleteFunc(owned, func(path string) bool { return path == f.Path })
	}
	return w.remove(owned)
}

func (w *worker) remove(paths []string) (failure error) {
	for _, path := range paths {
		if err := os.Remove(w.Root + path); !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

// rollBack undoes as much as it can, the last step first.
func (w *worker) rollBack(ctx context.Context) (failure error) {
	for i, b := range slices.Backward(w.journal.Begun) {
		fmt.Println("Undoing step", w.task.Steps[i].Name)
		failure = errors.Join(failure, w.undo(ctx, w.task.Steps[i], b))
	}
	if w.interrupted(ctx) || len(w.journal.Begun) == 0 {
		return failure
	}
	return errors.Join(failure, w.check(ctx, undoTime))
}

func (w *worker) undo(ctx context.Context, step cloudinit.Step, b backup) error {
	ctx, cancel := context.WithTimeout(ctx, undoTime)
	defer cancel()
	err := w.remove(slices.DeleteFunc(w.glob(b.Patterns...), func(path string) bool {
		return slices.ContainsFunc(b.Files, func(f file) bool { return f.Path == path })
	}))
	for path, target := range b.Links {
		if has, _ := os.Readlink(w.Root + path); has != target {
			err = errors.Join(err, w.remove([]string{path}), os.Symlink(target, w.Root+path))
		}
	}
	for _, f := range b.Files {
		if has, unreadable := w.read(f.Path); unreadable != nil || !slices.Equal(has.Content, f.Content) || has.Mode != f.Mode {
			err = errors.Join(err, w.write(f))
		}
	}
	for _, shell := range append(slices.Clip(b.Undo), step.Undo) {
		err = errors.Join(err, w.run(ctx, shell))
	}
	return err
}

// remember returns what the agent has last set under a name, and records what it sets now. The operator may have missed the end of that task.
func remember[T any](w *worker, name string, now []T) ([]T, error) {
	path := agentDir + "/set/" + name + ".json"
	var before []T
	err := w.keep(path)
	// It is read from the backup, which stays the same when the step is repeated.
	if i := slices.IndexFunc(w.backup().Files, func(f file) bool { return f.Path == path }); i >= 0 && err == nil {
		err = json.Unmarshal(w.backup().Files[i].Content, &before)
	}
	if err != nil {
		return nil, err
	}
	return before, store(w.Host, path, now)
}
