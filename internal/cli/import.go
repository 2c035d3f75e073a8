package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/legacyconfig"
	"github.com/managednode/operator/internal/cli/nodeclass"
	"github.com/managednode/operator/internal/cli/textfile"
)

// importer is the command import, with its flags.
type importer struct {
	*cobra.Command
	config  legacyconfig.Options
	classes nodeclass.Options
	out     output
}

func importCommand(c *cluster) *cobra.Command {
	i := &importer{out: output{format: "yaml", printer: &printers.YAMLPrinter{}}}
	i.Command = &cobra.Command{
		Use:   "import FILE...",
		Short: "Print NodeGroups for another Karpenter provider's NodeClasses, or for a config of kubernetes-vmware-autoscaler",
		Long: "Print NodeGroups and NodePools for the NodeClasses and NodePools of AWS's, Huawei's or Bizfly's Karpenter provider.\n" +
			"Or print NodeGroups and Secrets for one config of kubernetes-vmware-autoscaler. It needs no cluster.\n\n" +
			"Each field that is not imported gets a warning. Missing values are written as " + legacyconfig.Placeholder + ".\n" +
			"The output contains the input's passwords.",
		Example: "  kubectl get ec2nodeclasses,nodepools -o yaml | kubectl managednode import - --region eu-west-1 --cloud-cluster prod\n" +
			"  kubectl managednode import config.json > groups.yaml",
		RunE: func(_ *cobra.Command, args []string) error {
			i.config.Namespace, i.classes.Namespace = c.namespace, c.namespace
			return i.run(args)
		},
	}
	flags := i.Flags()
	flags.StringVar(&i.classes.Region, "region", "", "For NodeClasses: the cluster's region")
	flags.StringVar(&i.classes.Cluster, "cloud-cluster", "", "For NodeClasses: the name of the EKS cluster, or the ID of the CCE or BKE cluster")
	flags.StringSliceVar(&i.classes.Zones, "zones", nil, "For NodeClasses that name no zones: the zones to use. Default: those that their NodePools name")
	flags.StringVar(&i.config.Distribution, "distribution", "", "For a config: how nodes join: "+strings.Join(legacyconfig.Distributions, ", ")+". Default: as the config says, else k3s")
	flags.StringSliceVar(&i.config.Groups, "group", nil, `For a config: the name of a group that its block "default" served; repeatable`)
	completeWith(i.Command, "distribution", legacyconfig.Distributions...)
	i.out.bind(i.Command)
	return i.Command
}

func (i *importer) run(paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("import takes files, or - for standard input; see %s --help", i.CommandPath())
	}
	if d := i.config.Distribution; d != "" && !slices.Contains(legacyconfig.Distributions, d) {
		return fmt.Errorf("--distribution is %q; it must be one of %s", d, strings.Join(legacyconfig.Distributions, ", "))
	}
	var files []textfile.File
	for _, path := range paths {
		file, err := textfile.Read(path, i.InOrStdin(), legacyconfig.MaxFileMiB, "check that it is a config of kubernetes-vmware-autoscaler, or split its NodeClasses into smaller files")
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	if len(files) > 1 || nodeclass.Recognize(files[0]) {
		return i.importClasses(files)
	}
	return i.importConfig(files[0])
}

// refuseFlags refuses those that would have no effect.
func (i *importer) refuseFlags(input string, names ...string) error {
	if at := slices.IndexFunc(names, i.Flags().Changed); at >= 0 {
		return fmt.Errorf("--%s is only for %s, and the input is not that; remove the flag", names[at], input)
	}
	return nil
}

func (i *importer) importClasses(files []textfile.File) error {
	if err := i.refuseFlags("a config of kubernetes-vmware-autoscaler", "distribution", "group"); err != nil {
		return err
	}
	result, err := nodeclass.Import(i.Context(), files, i.classes)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		i.PrintErrln("warning:", warning)
	}
	objects := objectsOf(result.Secrets, result.Groups)
	for _, pool := range result.Pools {
		objects = append(objects, pool)
	}
	return i.print(objects)
}

func (i *importer) importConfig(file textfile.File) error {
	if err := i.refuseFlags("an EC2NodeClass, a CCENodeClass or a BizflyCloudNodeClass", "region", "cloud-cluster", "zones"); err != nil {
		return err
	}
	result, err := legacyconfig.Import(i.Context(), file, i.config)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		i.PrintErrln("warning:", warning)
	}
	return i.print(objectsOf(result.Secrets, result.Groups))
}

func objectsOf(secrets []corev1.Secret, groups []v1alpha1.NodeGroup) (objects []runtime.Object) {
	for i := range secrets {
		objects = append(objects, &secrets[i])
	}
	for i := range groups {
		objects = append(objects, &groups[i])
	}
	return objects
}

func (i *importer) print(objects []runtime.Object) error {
	if i.out.format == "json" {
		list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
		for _, obj := range objects {
			list.Items = append(list.Items, runtime.RawExtension{Object: obj})
		}
		return i.out.print(i.OutOrStdout(), list)
	}
	for _, obj := range objects {
		if err := i.out.print(i.OutOrStdout(), obj); err != nil {
			return err
		}
	}
	return nil
}
