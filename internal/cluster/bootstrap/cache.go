package bootstrap

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// cacheTTL is long enough for the nodes of one apply to share one read.
const cacheTTL = 2 * time.Second

// cached returns the value cached under key, or else calls load. With a nil cache it always calls load.
func cached[T any](recent *cache.Expiring, key string, load func() (T, error)) (T, error) {
	if recent == nil {
		return load()
	}
	kept, _ := recent.Get(key)
	if value, ok := kept.(T); ok {
		return value, nil
	}
	value, err := load()
	if err == nil {
		recent.Set(key, value, cacheTTL)
	}
	return value, err
}
