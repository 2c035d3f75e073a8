package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
)

// output is the value of --output. Its zero value means text.
type output struct {
	format  string
	printer printers.ResourcePrinter
	// more are the formats that the command prints by itself.
	more []string
}

func (o *output) String() string { return o.format }

func (*output) Type() string { return "format" }

func (o *output) Set(format string) error {
	switch {
	case format == "json":
		o.printer = &printers.JSONPrinter{}
	case format == "yaml":
		o.printer = &printers.YAMLPrinter{}
	case slices.Contains(o.more, format):
		o.printer = nil
	default:
		return errors.New("it must be " + o.choices())
	}
	o.format = format
	return nil
}

func (o *output) choices() string {
	return strings.Join(append(slices.Clone(o.more), "json"), ", ") + " or yaml"
}

func (o *output) bind(cmd *cobra.Command, more ...string) {
	o.more = more
	cmd.Flags().VarP(o, "output", "o", "Output format: "+o.choices())
	completeWith(cmd, "output", append([]string{"json", "yaml"}, more...)...)
}

func (o *output) isText() bool { return o.printer == nil }

// print writes one document, which need not be a Kubernetes object. Several in a row make a valid stream.
func (o *output) print(w io.Writer, document any) error {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false) // Keeps "old -> new" readable.
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return o.printer.PrintObj(&runtime.Unknown{Raw: bytes.TrimSpace(raw.Bytes())}, w)
}

// describeDisks returns the name and the size of each disk.
func describeDisks(disks []v1alpha1.ActualDisk) (texts []string) {
	for _, disk := range disks {
		texts = append(texts, fmt.Sprintf("disk %s (%s)", printable.Line(disk.Name), describeSize(disk.SizeInMb)))
	}
	return texts
}

func describeSize(mebibytes int64) string {
	switch {
	case mebibytes == 0:
		return "size unknown"
	case mebibytes%1024 == 0:
		return fmt.Sprint(mebibytes/1024, " GiB")
	}
	return fmt.Sprint(mebibytes, " MiB")
}
