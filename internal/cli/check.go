package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/plan"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/cluster/crds"
)

const (
	leaseName = "managednode-operator"
	// leaseSlack allows for this machine's clock, and for a change of leader.
	leaseSlack = time.Minute
)

// finding is what check says about the installation, or about one group.
type finding struct {
	Kind     string             `json:"kind"`
	Name     string             `json:"name,omitempty"`
	Ready    bool               `json:"ready"`
	Problems []v1alpha1.Problem `json:"problems,omitempty"`
}

func (f *finding) add(problems ...v1alpha1.Problem) {
	for _, p := range problems {
		p.Message = printable.WithoutYAMLValues(p.Message)
		f.Problems, f.Ready = append(f.Problems, p), f.Ready && p.Warning
	}
}

func checkCommand(c *cluster) *cobra.Command {
	var (
		format  output
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "check [GROUP...]",
		Short: "Say whether the installation and each group are ready to create a node",
		Long: "Say whether the installation and each group are ready to create a node, and what to fix.\n" +
			"It reads what the operator has found, and needs no cloud credentials.\n\nThe exit code is 1 if anything is not ready.",
		ValidArgsFunction: c.completeGroups,
		PreRunE:           c.connect,
		RunE: func(cmd *cobra.Command, names []string) error {
			findings, err := check(cmd, c, names, timeout)
			if err != nil {
				return err
			}
			if format.isText() {
				printFindings(cmd.OutOrStdout(), findings)
			} else if err := format.print(cmd.OutOrStdout(), struct {
				Items []finding `json:"items"`
			}{findings}); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f finding) bool { return !f.Ready }) {
				return exitCode(1)
			}
			return nil
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "How long to wait for the operator to check a group that has just been applied")
	format.bind(cmd)
	return cmd
}

func check(cmd *cobra.Command, c *cluster, names []string, timeout time.Duration) ([]finding, error) {
	ctx := cmd.Context()
	installation, err := checkInstallation(ctx, c)
	if err != nil {
		return nil, err
	}
	if !installation.Ready {
		timeout = 0
	}
	groups, err := checkedGroups(ctx, c, names, timeout)
	if err != nil {
		return nil, err
	}
	// The operator may have started meanwhile.
	if installation, err = checkInstallation(ctx, c); err != nil {
		return nil, err
	}
	if len(groups) == 0 {
		installation.add(v1alpha1.Problem{Reason: v1alpha1.ReasonGroupNotFound, Message: "There is no NodeGroup. To start one, run: kubectl managednode init --provider NAME"})
	}
	var req plan.Request
	if err := readCluster(cmd, c, &req); err != nil {
		return nil, err
	}
	findings, full := []finding{installation}, plan.Shortages(ctx, req)
	for i := range groups {
		f := checkGroup(&groups[i])
		if shortage, found := full[f.Name]; found && f.Ready {
			f.add(shortage)
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func checkInstallation(ctx context.Context, c *cluster) (finding, error) {
	f := finding{Kind: "Installation", Ready: true}
	unread := func(what string) {
		f.add(v1alpha1.Problem{Reason: "Forbidden", Message: "You may not read " + what + ", so that is not checked. The role managednode-viewer allows it", Warning: true})
	}
	var lease coordinationv1.Lease
	switch err := c.client.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: leaseName}, &lease); {
	case apierrors.IsForbidden(err):
		unread("the operator's Lease")
	case apierrors.IsNotFound(err):
		f.add(v1alpha1.Problem{Reason: "NoLease", Warning: true, Message: fmt.Sprintf(
			"The namespace %s has no Lease of the operator. Unless it runs without --leader-elect, install it, or name its namespace with -n", c.namespace)})
	case err != nil:
		return f, fmt.Errorf("reading the operator's Lease: %w", err)
	case ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > leaseSlack:
		f.add(v1alpha1.Problem{Reason: "NotRunning", Message: "The operator is not running. To see why, run: kubectl get pods -n " + c.namespace})
	}
	if err := crds.Check(ctx, c.client); apierrors.IsForbidden(err) {
		unread("the CRDs")
	} else if err != nil {
		f.add(v1alpha1.Problem{Reason: "InvalidCRD", Message: err.Error()})
	}
	return f, nil
}

// checkedGroups waits until the operator has seen the groups, which may have been applied a moment ago.
func checkedGroups(ctx context.Context, c *cluster, names []string, timeout time.Duration) (groups []v1alpha1.NodeGroup, _ error) {
	deadline := time.Now().Add(timeout)
	err := wait.PollUntilContextCancel(ctx, rolloutPoll, true, func(ctx context.Context) (bool, error) {
		var list v1alpha1.NodeGroupList
		if err := c.client.List(ctx, &list); client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("listing NodeGroups: %w", err)
		}
		groups = slices.DeleteFunc(list.Items, func(g v1alpha1.NodeGroup) bool { return len(names) > 0 && !slices.Contains(names, g.Name) })
		for _, name := range names {
			if !slices.ContainsFunc(groups, func(g v1alpha1.NodeGroup) bool { return g.Name == name }) {
				return false, fmt.Errorf("%w %s", errNoGroup, name)
			}
		}
		return time.Now().After(deadline) || !slices.ContainsFunc(groups, func(g v1alpha1.NodeGroup) bool { return g.Status.ObservedGeneration != g.Generation }), nil
	})
	return groups, err
}

func checkGroup(group *v1alpha1.NodeGroup) finding {
	f := finding{Kind: "NodeGroup", Name: group.Name, Ready: true}
	ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || group.Status.ObservedGeneration != group.Generation {
		f.add(v1alpha1.Problem{Reason: "NotObserved", Message: "The operator has not checked this generation. Make sure that it runs, and read its log"})
		return f
	}
	if f.add(group.Status.Problems...); f.Ready && ready.Status != metav1.ConditionTrue {
		f.add(v1alpha1.Problem{Reason: ready.Reason, Message: ready.Message})
	}
	return f
}

func printFindings(w io.Writer, findings []finding) {
	for _, f := range findings {
		verdict := "ready"
		if !f.Ready {
			verdict = "not ready"
		}
		if f.Name != "" {
			f.Kind += " " + f.Name
		}
		fmt.Fprintf(w, "%s: %s\n", f.Kind, verdict)
		for _, p := range f.Problems {
			label := "fix:    "
			if p.Warning {
				label = "warning:"
			}
			fmt.Fprintf(w, "  %s %s\n", label, printable.Line(p.Message))
		}
	}
}
