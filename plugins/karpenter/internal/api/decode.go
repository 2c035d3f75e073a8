package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// UnmarshalJSON sets DecodeError, and does not fail, if a value does not fit its field. An error would fail
// every list and watch of the kind. The ID is kept, since Karpenter removes a claim whose machine is not listed.
func (in *ManagedNode) UnmarshalJSON(data []byte) error {
	type plain ManagedNode
	in.DecodeError = ""
	failure := json.Unmarshal(data, (*plain)(in))
	if failure == nil {
		return nil
	}
	var known struct {
		metav1.PartialObjectMetadata
		Status struct {
			ProviderID string  `json:"providerID"`
			Machine    Machine `json:"machine"`
		} `json:"status"`
	}
	err := json.Unmarshal(data, &known)
	*in = ManagedNode{
		TypeMeta: known.TypeMeta, ObjectMeta: known.ObjectMeta, DecodeError: failure.Error(),
		Status: ManagedNodeStatus{ProviderID: known.Status.ProviderID, Machine: known.Status.Machine},
	}
	return err
}

// UnmarshalJSON sets DecodeError, and does not fail, if a value does not fit its field.
func (in *NodeGroup) UnmarshalJSON(data []byte) error {
	type plain NodeGroup
	in.DecodeError = ""
	failure := json.Unmarshal(data, (*plain)(in))
	if failure == nil {
		return nil
	}
	var known metav1.PartialObjectMetadata
	err := json.Unmarshal(data, &known)
	*in = NodeGroup{TypeMeta: known.TypeMeta, ObjectMeta: known.ObjectMeta, DecodeError: failure.Error()}
	return err
}
