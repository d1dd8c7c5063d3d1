package objects

import (
	"fmt"
	"reflect"

	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	beta "k8s.io/dynamic-resource-allocation/api/v1beta1"
	"sigs.k8s.io/json"
)

// Unmarshal reads JSON as the API server does, but refuses a key that is given twice rather than keep its last value.
func Unmarshal[T any](data []byte, into T) error {
	twice, err := json.UnmarshalStrict(data, into, json.DisallowDuplicateFields)
	if err == nil && len(twice) > 0 {
		return fmt.Errorf("a key is given twice (%.200s); keep one", twice[0].Error())
	}
	return err
}

// Decode reads one object of the kind.
func (k *Kind) Decode(apiVersion string, data []byte) (metav1.Object, error) {
	if apiVersion == resourceGroup+"/v1beta1" { // Kubernetes 1.32 and 1.33 serve these in another shape.
		switch k.sample.(type) {
		case *resourcev1.ResourceSlice:
			return upgrade(data, beta.Convert_v1beta1_ResourceSlice_To_v1_ResourceSlice)
		case *resourcev1.ResourceClaim:
			return upgrade(data, beta.Convert_v1beta1_ResourceClaim_To_v1_ResourceClaim)
		case *resourcev1.ResourceClaimTemplate:
			return upgrade(data, beta.Convert_v1beta1_ResourceClaimTemplate_To_v1_ResourceClaimTemplate)
		}
	}
	object, _ := reflect.New(reflect.TypeOf(k.sample).Elem()).Interface().(metav1.Object)
	err := Unmarshal(data, object)
	// In this version an empty selector matches no pod, and in v1 every pod.
	if budget, is := object.(*policyv1.PodDisruptionBudget); is && apiVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		budget.Spec.Selector = nil
	}
	return object, err
}

func upgrade[Old, New any](data []byte, convert func(*Old, *New, conversion.Scope) error) (*New, error) {
	old, current := new(Old), new(New)
	if err := Unmarshal(data, old); err != nil {
		return nil, err
	}
	return current, convert(old, current, nil)
}
