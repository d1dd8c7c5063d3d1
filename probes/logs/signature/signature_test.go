package signature

import (
	"regexp/syntax"
	"strings"
	"testing"
)

func TestEveryRowIsFoundByItsExample(t *testing.T) {
	for _, row := range table {
		got := Find(row.In&-row.In, row.Example)
		if got.Pattern != row.Pattern {
			t.Errorf("%q finds %q", row.Example, got.Pattern)
			continue
		}
		got.Expand(got.Cause+got.Remedy, func(name string) string {
			if row.In != Running || name != "restart" && name != "where" {
				t.Errorf("%q has no $%s", row.Pattern, name)
			}
			return ""
		})
		if row.Blame == Node && row.Remedy == "" {
			t.Errorf("%q has no next step", row.Pattern)
		}
	}
}

func anchored(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		return anchored(re.Sub[0])
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			if !anchored(choice) {
				return false
			}
		}
		return true
	default:
		return re.Op == syntax.OpBeginText
	}
}

// Each carrier is an error that repeats a string from a pod's spec, at its %. A newline in that string can cut a mount's error short.
func TestNoWordsOfAPodsBlameTheNode(t *testing.T) {
	const runc = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: "
	carriers := map[Step][]string{
		Sandbox: {
			`failed to setup network for sandbox "3f": plugin type="multus" name="multus" failed (add): [shop/web/1]: cannot parse the annotation: %`,
			`failed to setup network for sandbox "3f": plugin type="calico" failed (add): failed to parse IP: %`,
			`failed to create containerd container: cannot load seccomp profile "%": open /var/lib/kubelet/seccomp/%: no such file or directory`,
			`failed to create containerd container: invalid label %`,
		},
		Container:  {runc + `exec: "%": stat %`, runc + "error during container init: mkdir /%", "failed to create containerd container: open /%"},
		Pull:       {`failed to pull and unpack image "a": unexpected status: %`, "%"},
		TokenMount: {"configmap references non-existent config key: %", "open /var/lib/kubelet/pods/1/volumes/a/%"},
		Mount:      {"%"},
	}
	for _, row := range table {
		if row.Blame != Node {
			continue
		}
		if re, err := syntax.Parse(row.Pattern, syntax.Perl); err != nil || !anchored(re) {
			t.Errorf("%q blames the node, and is not anchored", row.Pattern)
		}
		_, rest := unwrap(row.In&-row.In, row.Example)
		for step, texts := range carriers {
			for _, carrier := range texts {
				for _, words := range []string{row.Example, rest, rest[strings.LastIndexByte(rest, ':')+1:], ": " + rest, `": ` + rest, "a: read-only file system"} {
					if text := strings.ReplaceAll(carrier, "%", words); Find(step, text).Blame == Node {
						t.Errorf("the node is blamed for %q", text)
					}
				}
			}
		}
	}
}

func TestGroupsAndVariablesAreFilledIn(t *testing.T) {
	m := Find(Running, "unknown flag: --old")
	if got := m.Expand(m.Remedy, strings.ToUpper); got != "remove --old from WHERE, then run `RESTART`" {
		t.Error(got)
	}
	if m := Find(Sandbox, `failed to setup network for sandbox "3f": something new`); m.Known() || m.Step != Network || m.Rest != "something new" {
		t.Errorf("%+v", m)
	}
}
