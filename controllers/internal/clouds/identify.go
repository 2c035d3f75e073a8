package clouds

import (
	"context"
	"fmt"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// How long the cloud's answer to a name stands.
const (
	referenceTTL       = 10 * time.Minute
	failedReferenceTTL = 5 * time.Second
)

type lookup struct {
	found v1alpha1.Reference
	err   error
}

// Identify asks the cloud about a name once for all the nodes of a group's revision. The result must not be changed.
func (r *Registry) Identify(ctx context.Context, cloud providers.Cloud, revision string, name spec.Name) (v1alpha1.Reference, error) {
	key := fmt.Sprintf("%s/%s/%s", revision, name.Kind, name.Text)
	answer, _, _ := r.identifying.Do(key, func() (any, error) {
		if cached, ok := r.references.Get(key); ok {
			return cached, nil
		}
		found, err := cloud.Identify(ctx, name.Kind, name.Text)
		ttl := referenceTTL
		if err != nil {
			ttl = failedReferenceTTL
		}
		r.references.Set(key, lookup{found, err}, ttl)
		return lookup{found, err}, nil
	})
	result, _ := answer.(lookup)
	return result.found, result.err
}
