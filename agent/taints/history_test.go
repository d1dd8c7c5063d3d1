package taints

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// written returns a node whose taints the manager has just set to the keys.
func written(manager string, keys ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w1", Annotations: map[string]string{"machine.openshift.io/machine": "m"}}}
	for _, key := range keys {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:taints":{}}}`)}}
	}
	return node
}

func TestOnlyOneWriterOverrulingAnotherIsARevert(t *testing.T) {
	const disk = corev1.TaintNodeDiskPressure
	pressed := func(node *corev1.Node) *corev1.Node {
		node.Status = tainted(disk, 0).Status
		return node
	}
	for name, c := range map[string]struct {
		versions []*corev1.Node
		gap      time.Duration
		want     string
	}{
		"wiped":             {[]*corev1.Node{written(""), written("kubectl-taint", "a"), written("")}, time.Second, "a guess is OpenShift's nodelink controller"},
		"rewritten":         {[]*corev1.Node{written("x", "b"), written("kubectl-taint", "a", "b"), written("x", "b")}, time.Second, "added by kubectl-taint, and 1 second later removed by x"},
		"put back":          {[]*corev1.Node{pressed(written("kcm", disk)), pressed(written("")), pressed(written("kcm", disk))}, time.Second, "later added by kcm"},
		"much later":        {[]*corev1.Node{written(""), written("kubectl-taint", "a"), written("")}, time.Hour, ""},
		"second thoughts":   {[]*corev1.Node{written("x", "b"), written("kubectl-taint", "a", "b"), written("kubectl-taint", "b")}, time.Second, ""},
		"brief pressure":    {[]*corev1.Node{written(""), pressed(written("kcm", disk)), written("")}, time.Second, ""},
		"autoscaler relent": {[]*corev1.Node{written(""), written("cluster-autoscaler", scaleDownCandidate), written("")}, time.Second, ""},
	} {
		t.Run(name, func(t *testing.T) {
			history, story := NewHistory(nil), ""
			for i, node := range c.versions {
				for _, revert := range history.Observe(node, now.Add(time.Duration(i)*c.gap)) {
					story += revert.Message
				}
			}
			if len(history.Changes()) != 2 || (story == "") != (c.want == "") || !strings.Contains(story, c.want) {
				t.Errorf("changes %+v\nstory %q, want %q", history.Changes(), story, c.want)
			}
		})
	}
}

func TestHistoryIsBoundedAndSurvivesARestart(t *testing.T) {
	history := NewHistory(nil)
	for range historyLength {
		history.Observe(written(""), now)
		history.Observe(written("kubectl-taint", "a"), now)
	}
	restarted := NewHistory(history.Changes())
	restarted.Observe(written("kubectl-taint", "a"), now)
	if reverts := restarted.Observe(written(""), now.Add(time.Second)); len(reverts) != 1 || len(restarted.Changes()) != historyLength {
		t.Errorf("%d reverts, %d changes", len(reverts), len(restarted.Changes()))
	}
}
