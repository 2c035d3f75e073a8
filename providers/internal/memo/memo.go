// Package memo caches what a cloud seldom changes, such as its flavors.
package memo

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// Lifetime is how long a value is used before it is read again.
const Lifetime = 5 * time.Minute

// Get returns the value under key, which must not be changed, and reads it if there is none.
// Errors are not cached. No lock is held during read, so a slow cloud blocks no other caller here.
func Get[T any](c *cache.Expiring, key string, read func() (T, error)) (T, error) {
	cached, _ := c.Get(key)
	if value, ok := cached.(T); ok {
		return value, nil
	}
	value, err := read()
	if err == nil {
		c.Set(key, value, Lifetime)
	}
	return value, err
}
