// Package nodeclass turns the NodeClasses of the clouds' own Karpenter providers, and their NodePools, into NodeGroups and NodePools for ours. It does no I/O.
package nodeclass

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/textfile"
)

// maxObjects keeps the checks of the output brief.
const maxObjects = 200

// Options are the settings that those providers take from their own Deployment. Each may be empty.
type Options struct {
	// Namespace is the operator's, for the Secrets.
	Namespace string
	// Cluster is the name of the EKS cluster, or the ID of the CCE or BKE cluster.
	Region, Cluster string
	Zones           []string
}

// Result is what the manifests become. Each warning names a place and a field.
type Result struct {
	Secrets  []corev1.Secret
	Groups   []v1alpha1.NodeGroup
	Pools    []*unstructured.Unstructured
	Warnings []string
}

const kindPool = "NodePool"

var converters = map[string]func(*class){"EC2NodeClass": convertEC2, "CCENodeClass": convertCCE, "BizflyCloudNodeClass": convertBizfly}

var namesKind = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(NodePool|(EC2|CCE|BizflyCloud)NodeClass)`)

// Recognize reports whether a file has an object that Import converts.
func Recognize(file textfile.File) bool { return namesKind.MatchString(file.Text) }

// Import converts the files. Its error lists every mistake.
func Import(ctx context.Context, files []textfile.File, opts Options) (*Result, error) {
	set := manifests.Set{Foreign: func(kind string) bool { return kind == kindPool || converters[kind] != nil }}
	for _, file := range files {
		if err := set.Add(file); err != nil {
			return nil, err
		}
	}
	if len(set.Manifests) > maxObjects {
		return nil, fmt.Errorf("the input has more than %d objects; import a few NodeClasses at a time, each with its NodePools", maxObjects)
	}
	r := &report{}
	classes, pools := sortOut(set.Manifests, r)
	if len(classes) == 0 && len(r.errors) == 0 {
		return nil, errors.New("the input has no EC2NodeClass, CCENodeClass or BizflyCloudNodeClass; give each NodeClass together with its NodePools")
	}
	result := &Result{}
	for _, p := range pools {
		i := slices.IndexFunc(classes, p.uses)
		if i < 0 {
			p.warn("spec.template.spec.nodeClassRef", "the NodePool is not imported, because the input lacks its NodeClass")
			continue
		}
		classes[i].pools = append(classes[i].pools, p)
	}
	for _, c := range classes {
		c.convert(ctx, opts)
		result.Groups, result.Secrets = append(result.Groups, c.group), append(result.Secrets, c.secrets...)
		for _, p := range c.pools {
			result.Pools = append(result.Pools, p.convert(c))
		}
	}
	if len(r.errors) > 0 {
		return nil, errors.Join(r.errors...)
	}
	result.Warnings = r.warnings
	return result, nil
}

// sortOut refuses a name that is given twice, since its second object would replace the first.
func sortOut(all []manifests.Manifest, r *report) (classes []*class, pools []*pool) {
	type key struct {
		isPool bool
		name   string
	}
	seen := map[key]manifests.Place{}
	for _, m := range all {
		s, kind := source{m, r}, m.Object.GetKind()
		k := key{kind == kindPool, m.Object.GetName()}
		first, repeated := seen[k]
		switch {
		case !k.isPool && converters[kind] == nil:
			continue
		case k.name == "":
			s.fail("metadata.name", "it is missing; add it")
		case repeated:
			s.fail("metadata.name", "the object at %s has the same name; remove one", first)
		case k.isPool:
			if p := readPool(s); p != nil {
				pools = append(pools, p)
			}
		default:
			classes = append(classes, &class{source: s})
		}
		seen[k] = m.Place
	}
	return classes, pools
}
