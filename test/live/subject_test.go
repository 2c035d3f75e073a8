// Package live runs the conformance suite on the cloud of a NodeGroup file. See make test-live.
package live

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
	"github.com/managednode/operator/providers/conformance"
	"github.com/managednode/operator/test/sandbox"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
)

// read returns the one NodeGroup of a file, and its Secrets by name.
func read(text []byte) (group *v1alpha1.NodeGroup, secrets map[string]providers.Secret, err error) {
	secrets = map[string]providers.Secret{}
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), len(text)); err == nil; {
		var (
			document json.RawMessage
			meta     metav1.TypeMeta
			secret   corev1.Secret
		)
		if err = decoder.Decode(&document); err == nil {
			err = yaml.Unmarshal(document, &meta)
		}
		switch {
		case err != nil:
		case meta.Kind == "NodeGroup" && group != nil:
			err = errors.New("the file has two NodeGroups. Keep one")
		case meta.Kind == "NodeGroup":
			group = &v1alpha1.NodeGroup{}
			err = sandbox.DecodeGroup(document, group)
		case meta.Kind == "Secret":
			err = yaml.UnmarshalStrict(document, &secret)
			data := providers.Secret{}
			maps.Copy(data, secret.Data)
			for key, value := range secret.StringData {
				data[key] = []byte(value)
			}
			secrets[secret.Name] = data
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if group == nil || len(group.Spec.Networks) == 0 {
		return nil, nil, errors.New("the file needs a NodeGroup with an item in spec.networks")
	}
	return group, secrets, nil
}

// subject uses the group's first machine type, on its first network.
func subject(text []byte, interval, timeout time.Duration) (conformance.Subject, error) {
	group, secrets, err := read(text)
	if err != nil {
		return conformance.Subject{}, err
	}
	s := conformance.Subject{Spec: group.Spec.Provider, Secrets: secrets, Network: group.Spec.Networks[0].Network, Timeout: timeout}
	s.Options.PollInterval = interval
	if types := group.Spec.MachineTypes; len(types) > 0 {
		s.Size = types[0].Size
	}
	s.Size = v1alpha1.Size{VCPUs: cmp.Or(s.Size.VCPUs, 2), MemorySizeInMb: cmp.Or(s.Size.MemorySizeInMb, 4096), DiskSizeInMb: cmp.Or(s.Size.DiskSizeInMb, 10240)}
	for _, s.Factory = range all.Factories {
		description, ok := s.Factory.Describe(s.Spec)
		if !ok {
			continue
		}
		for _, name := range description.Secrets {
			if secrets[name] == nil {
				return s, fmt.Errorf("the NodeGroup needs the Secret %s. Add it to the file", name)
			}
		}
		return s, nil
	}
	return s, errors.New("spec.provider names no cloud")
}

func run(t *testing.T, text []byte, interval, timeout time.Duration) {
	t.Helper()
	s, err := subject(text, interval, timeout)
	if err != nil {
		t.Fatal(err)
	}
	conformance.Run(t, func(*testing.T) conformance.Subject { return s })
}

// TestOnFake runs the code of a live run against a fake cloud.
func TestOnFake(t *testing.T) {
	cloud, err := fake.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer cloud.Close()
	group, err := sandbox.ExampleGroup(sandbox.Bizfly, cloud)
	if err != nil {
		t.Fatal(err)
	}
	text, err := yaml.Marshal(group)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := subject(text, time.Second, time.Second); err == nil {
		t.Error("a file without the Secret was accepted")
	}
	text = fmt.Appendf(text, "---\nkind: Secret\nmetadata: {name: %s}\nstringData: {username: %s, password: %s}\n", fake.CredentialsSecret, fake.Username, fake.Password)
	run(t, text, 20*time.Millisecond, 20*time.Second)
	if left := cloud.Leftovers(); len(left) > 0 {
		t.Errorf("the run has left %v", left)
	}
}
