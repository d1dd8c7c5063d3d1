package objects

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAKindThatWasReadCanLackAnObject(t *testing.T) {
	inv, kind := New(), KindOf[corev1.PersistentVolumeClaim]()
	expect := func(name string, want Presence) {
		t.Helper()
		if _, got := Get[corev1.PersistentVolumeClaim](inv.Store, "shop", name); got != want {
			t.Errorf("%s: presence %d, want %d", name, got, want)
		}
	}
	expect("data", Unknown)
	inv.Add(kind, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"}})
	expect("data", Found)
	expect("logs", Absent)

	inv.Live = true
	expect("logs", Unknown)
	wanted := inv.Wanted()
	if len(wanted) != 1 || wanted[0] != (Read{Kind: kind, Namespace: "shop", Name: "logs"}) {
		t.Fatalf("wanted %v", wanted)
	}
	inv.Answer(wanted[0], true)
	expect("logs", Absent)
}
