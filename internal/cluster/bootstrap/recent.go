package bootstrap

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// recentFor is long enough for the nodes of one apply to share a reading.
const recentFor = 2 * time.Second

// recall returns what load has lately returned under key. With no cache it loads each time.
func recall[T any](recent *cache.Expiring, key string, load func() (T, error)) (T, error) {
	if recent == nil {
		return load()
	}
	kept, _ := recent.Get(key)
	if value, ok := kept.(T); ok {
		return value, nil
	}
	value, err := load()
	if err == nil {
		recent.Set(key, value, recentFor)
	}
	return value, err
}
