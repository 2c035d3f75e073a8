package managednode

import "github.com/managednode/operator/api/v1alpha1"

func (w *world) forced() bool { return w.mn.Annotations[v1alpha1.ForceDeleteAnnotation] == "true" }
