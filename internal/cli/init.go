package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/managednode/operator/internal/cli/starter"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

// initTimeout is short, since the manifests are of use without a cluster too.
const initTimeout = 5 * time.Second

func initCommand(c *cluster) *cobra.Command {
	var (
		provider string
		names    []string
		request  starter.Request
	)
	for _, f := range all.Factories {
		names = append(names, f.Name)
	}
	cmd := &cobra.Command{
		Use:   "init --provider NAME",
		Short: "Print a commented Secret, NodeGroup and ManagedNode to start from",
		Long: "Print a commented Secret, NodeGroup and ManagedNode to start from, with what the cluster can tell filled in.\n" +
			"It changes nothing.",
		Example: "  kubectl managednode init --provider vsphere > nodes.yaml",
		Args:    exactArgs(0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// huawei stands for huaweiCCE, as it does elsewhere.
			i := slices.IndexFunc(all.Factories, func(f providers.Factory) bool {
				return strings.EqualFold(f.Name, provider) || strings.EqualFold(strings.TrimRight(f.Name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), provider)
			})
			if i < 0 {
				return fmt.Errorf("--provider is %q; it must be one of %s", provider, strings.Join(names, ", "))
			}
			if len(validation.IsDNS1123Label(request.Group+"-01")) > 0 || len(validation.IsDNS1123Label(request.Group))+len(validation.IsDNS1123Label(c.namespace)) > 0 {
				return fmt.Errorf("--name is %q and --namespace is %q; use at most 60 lower-case letters, digits and '-' for each", request.Group, c.namespace)
			}
			request.Provider, request.Namespace = all.Factories[i], c.namespace
			if err := readStarterFacts(cmd, c, &request); err != nil {
				cmd.PrintErrln("warning: nothing is filled in from the cluster:", err)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), starter.Manifests(request))
			return err
		},
	}
	cmd.Flags().StringVar(&provider, "provider", "", "The cloud: "+strings.Join(names, ", "))
	cmd.Flags().StringVar(&request.Group, "name", "default", "The name of the NodeGroup")
	completeWith(cmd, "provider", names...)
	return cmd
}

func readStarterFacts(cmd *cobra.Command, c *cluster, request *starter.Request) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), initTimeout)
	defer cancel()
	if err := c.connect(cmd, nil); err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes); err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	resolver, err := c.bootstrap()
	if request.Nodes = nodes.Items; err == nil {
		request.Version, err = resolver.ServerVersion()
	}
	if err == nil {
		request.NeedsEndpoint = starter.NeedsEndpoint(ctx, resolver, request.Version)
	}
	return err
}
