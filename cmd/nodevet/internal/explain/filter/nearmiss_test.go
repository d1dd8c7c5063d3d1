package filter_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestNearMissesAreNamedExactly(t *testing.T) {
	for _, c := range []struct{ toleration, taint, want string }{
		{"key: node-role.kubernetes.io/control-plane, operator: Exists", "node-role.kubernetes.io/controlplane=true", "another name for the same role"},
		{"key: team, value: a, effect: NoSchedule", "team=a:NoExecute", "has the effect NoSchedule, not NoExecute"},
		{"operator: Exists, effect: NoExecute", "team=a", "has the effect NoExecute"},
		{"key: team, operator: Equal", "team=a", "has no value"},
		{"key: team, value: 'true'", "team", "the taint has none"},
		{"key: team, value: A", "team=a", "differs in case"},
		{"key: team, value: search", "team=ads", `has the value "search", not "ads"`},
		{"key: team, operator: exists", "team=a", "unknown operator"},
		{"key: dedicted, value: a", "dedicated=a", `spells the key "dedicted"`},
		{"key: gpu, operator: Exists", "nvidia.com/gpu=present", `spells the key "gpu"`},
		{"key: node-role.kubernetes.io/etcd, operator: Exists", "node-role.kubernetes.io/infra", ""},
		{"key: pool1, operator: Exists", "pool2", ""},
		{"key: other, operator: Exists", "node.kubernetes.io/unreachable", ""},
	} {
		got := fixture.Ask(t, fixture.App("tolerations: [{"+c.toleration+"}]"), fixture.Node{Name: "w1", Taints: c.taint}).Nodes[0].Blockers[0].NearMiss
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("{%s} against %s: %q, want %q", c.toleration, c.taint, got, c.want)
		}
	}
}
