package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/managednode/operator/internal/cli/legacyconfig"
	"github.com/managednode/operator/internal/cli/textfile"
)

func importCommand(c *cluster) *cobra.Command {
	var (
		opts legacyconfig.Options
		out  = output{format: "yaml", printer: &printers.YAMLPrinter{}}
	)
	choices := strings.Join(legacyconfig.Distributions, ", ")
	cmd := &cobra.Command{
		Use:   "import CONFIG.json",
		Short: "Print NodeGroups and Secrets for a config of kubernetes-vmware-autoscaler",
		Long: "Print NodeGroups and Secrets for a config of kubernetes-vmware-autoscaler. It needs no cluster.\n\n" +
			"Each key that is not imported gets a warning. Missing values are written as " + legacyconfig.Placeholder + ".\n" +
			"The output contains the config's passwords.",
		Example: "  kubectl managednode import config.json > groups.yaml",
		Args:    exactArgs(1, "one config file, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Distribution != "" && !slices.Contains(legacyconfig.Distributions, opts.Distribution) {
				return fmt.Errorf("--distribution is %q; it must be one of %s", opts.Distribution, choices)
			}
			file, err := textfile.Read(args[0], cmd.InOrStdin(), legacyconfig.MaxFileMiB, "check that it is the config of kubernetes-vmware-autoscaler")
			if err != nil {
				return err
			}
			opts.Namespace = c.namespace
			result, err := legacyconfig.Import(cmd.Context(), file, opts)
			if err != nil {
				return err
			}
			for _, warning := range result.Warnings {
				cmd.PrintErrln("warning:", warning)
			}
			return printImport(cmd, out, result)
		},
	}
	cmd.Flags().StringVar(&opts.Distribution, "distribution", "", "How nodes join: "+choices+". Default: as the config says, else k3s")
	cmd.Flags().StringSliceVar(&opts.Groups, "group", nil, `The name of a group that the config's block "default" served; repeatable`)
	completeWith(cmd, "distribution", legacyconfig.Distributions...)
	out.bind(cmd)
	return cmd
}

func printImport(cmd *cobra.Command, out output, result *legacyconfig.Result) error {
	list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for i := range result.Secrets {
		list.Items = append(list.Items, runtime.RawExtension{Object: &result.Secrets[i]})
	}
	for i := range result.Groups {
		list.Items = append(list.Items, runtime.RawExtension{Object: &result.Groups[i]})
	}
	if out.format == "json" {
		return out.print(cmd.OutOrStdout(), list)
	}
	for _, item := range list.Items {
		if err := out.print(cmd.OutOrStdout(), item.Object); err != nil {
			return err
		}
	}
	return nil
}
