package subnet

import (
	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/message"
)

// Finder looks up a cloud's networks, of type T, by ID or name.
type Finder[T any] struct {
	// Noun is the cloud's word for a network. Hint ends the message about one that is not found.
	Noun, Hint string
	Identity   func(T) (id, name string)
}

// Find returns the one network that has the ID, or else the name. field is the path of the manifest's item.
func (f Finder[T]) Find(all []T, network, field string) (found T, err error) {
	var names, ids []string
	for _, item := range all {
		id, name := f.Identity(item)
		if id == network {
			return item, nil
		}
		if names = append(names, name); name == network {
			found, ids = item, append(ids, id)
		}
	}
	switch invalid := message.Path(field).Invalidf; {
	case len(ids) == 0:
		return found, invalid(v1alpha1.ReasonInvalidNetwork, "network", "there is no %s %q; choose from %s%s", f.Noun, network, message.Choices(names), f.Hint)
	case len(ids) > 1:
		return found, invalid(v1alpha1.ReasonInvalidNetwork, "network", "several %ss are named %q; use one of the IDs %s", f.Noun, network, message.Choices(ids))
	}
	return found, nil
}

// Aliases returns the name of network if Find leads back from it, which it does not from a name that several share.
func (f Finder[T]) Aliases(all []T, network T) []string {
	id, name := f.Identity(network)
	found, err := f.Find(all, name, "")
	if foundID, _ := f.Identity(found); err != nil || foundID != id || name == "" {
		return nil
	}
	return []string{name}
}
