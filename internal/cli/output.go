package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
)

// format is the value of --output. Its zero value is text for people.
type format string

const (
	asJSON format = "json"
	asYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != asJSON && *f != asYAML {
		return errors.New("it must be json or yaml")
	}
	return nil
}

func (f *format) bind(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Print json or yaml")
	completeWith(cmd, "output", string(asJSON), string(asYAML))
}

// write prints one document. Several in a row make a valid stream.
func write[T any](w io.Writer, f format, data T) error {
	if f == asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(data)
	}
	text, err := yaml.Marshal(data)
	if err == nil {
		_, err = io.WriteString(w, "---\n"+string(text))
	}
	return err
}

// describeDisks returns the name and the size of each disk.
func describeDisks(disks []v1alpha1.ActualDisk) (texts []string) {
	for _, disk := range disks {
		size := fmt.Sprint(disk.SizeInMb, " MiB")
		if disk.SizeInMb == 0 {
			size = "size unknown"
		} else if disk.SizeInMb%1024 == 0 {
			size = fmt.Sprint(disk.SizeInMb/1024, " GiB")
		}
		texts = append(texts, fmt.Sprintf("disk %s (%s)", printable.Line(disk.Name), size))
	}
	return texts
}
