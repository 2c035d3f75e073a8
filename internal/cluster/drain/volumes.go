package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const byNode = "spec.nodeName"

// IndexAttachments prepares the cache that is to be a Drainer's Attachments. The API server cannot select them by Node.
func IndexAttachments(ctx context.Context, cache client.FieldIndexer) error {
	return cache.IndexField(ctx, &storagev1.VolumeAttachment{}, byNode, func(obj client.Object) []string {
		if a, ok := obj.(*storagev1.VolumeAttachment); ok {
			return []string{a.Spec.NodeName}
		}
		return nil
	})
}

// TrimAttachment drops all that a drain does not read, to keep that cache small.
func TrimAttachment(a *storagev1.VolumeAttachment) {
	*a = storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: a.Name, ResourceVersion: a.ResourceVersion},
		Spec: storagev1.VolumeAttachmentSpec{
			NodeName: a.Spec.NodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: a.Spec.Source.PersistentVolumeName},
		},
	}
}

// volumes names the node's attachments, except those in use by the pods that stay.
func (d Drainer) volumes(ctx context.Context, node string, staying []*corev1.Pod) ([]string, error) {
	var list storagev1.VolumeAttachmentList
	if err := d.Attachments.List(ctx, &list, client.MatchingFields{byNode: node}); err != nil {
		return nil, fmt.Errorf("listing VolumeAttachments: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, nil
	}
	inUse, err := d.volumesInUse(ctx, staying)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, a := range list.Items {
		switch volume := a.Spec.Source.PersistentVolumeName; {
		case volume == nil:
			names = append(names, a.Name)
		case !inUse.Has(*volume):
			names = append(names, fmt.Sprintf("%s (volume %s)", a.Name, *volume))
		}
	}
	slices.Sort(names)
	return names, nil
}

func (d Drainer) volumesInUse(ctx context.Context, pods []*corev1.Pod) (sets.Set[string], error) {
	inUse := sets.New[string]()
	for _, pod := range pods {
		for _, volume := range pod.Spec.Volumes {
			key := client.ObjectKey{Namespace: pod.Namespace}
			switch {
			case volume.PersistentVolumeClaim != nil:
				key.Name = volume.PersistentVolumeClaim.ClaimName
			case volume.Ephemeral != nil:
				key.Name = ephemeral.VolumeClaimName(pod, &volume)
			default:
				continue
			}
			var claim corev1.PersistentVolumeClaim
			if err := d.Client.Get(ctx, key, &claim); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading PersistentVolumeClaim %s: %w", key, err)
			}
			inUse.Insert(claim.Spec.VolumeName)
		}
	}
	return inUse, nil
}
