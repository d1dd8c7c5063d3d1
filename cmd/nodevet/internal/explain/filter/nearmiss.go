package filter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/words"
)

// miss is how a toleration only just fails to match a taint.
type miss struct {
	what string
	// likelyTypo is false where the toleration may well be meant for other nodes. Otherwise correction says what to change.
	likelyTypo  bool
	correction  string
	wantsExists bool
}

// nearMiss finds the toleration that was most likely meant for the taint. meant marks those that match one elsewhere.
func nearMiss(tolerations []corev1.Toleration, meant []bool, taint corev1.Taint) miss {
	var best miss
	fewest := 0
	for i, toleration := range tolerations {
		found, faults := compare(toleration, taint, meant[i])
		if faults > 0 && (fewest == 0 || found.likelyTypo && (!best.likelyTypo || faults < fewest)) {
			best, fewest = found, faults
		}
	}
	return best
}

// compare lists each field in which a toleration differs from a taint whose key it has, or nearly has.
func compare(t corev1.Toleration, taint corev1.Taint, meantElsewhere bool) (miss, int) {
	var found miss
	var whats, corrections []string
	differ := func(what, correction string) {
		whats, corrections = append(whats, what), append(corrections, correction)
	}
	switch {
	case t.Key == taint.Key, t.Key == "" && t.Operator == corev1.TolerationOpExists:
	case sameRole(t.Key, taint.Key):
		differ(fmt.Sprintf("is for the key %s, another name for the same role", t.Key), "use the key "+taint.Key)
	case !meantElsewhere && similarKeys(t.Key, taint.Key):
		differ(fmt.Sprintf("spells the key %q", t.Key), "use the key "+taint.Key)
	case !meantElsewhere && slices.Contains([]string{"*", "any", "all"}, strings.ToLower(t.Key)):
		return miss{what: fmt.Sprintf("the pod's toleration has the key %q, which is no wildcard: only an empty key, with operator: Exists, matches every taint", t.Key)}, 1
	default:
		return miss{}, 0
	}
	// A toleration with no key was not written for this taint, and correcting it would open every other.
	deliberate := t.Key == ""
	switch equal := t.Operator == "" || t.Operator == corev1.TolerationOpEqual; {
	case t.Operator == corev1.TolerationOpExists, equal && t.Value == taint.Value:
	case t.Operator == corev1.TolerationOpGt, t.Operator == corev1.TolerationOpLt:
		if Tolerates([]corev1.Toleration{t}, corev1.Taint{Key: t.Key, Value: taint.Value, Effect: t.Effect}) {
			break
		}
		deliberate = true // A bound is there to shut some values out.
		differ(fmt.Sprintf("takes only whole numbers %s than %s, not %q", comparison(t.Operator), t.Value, taint.Value), "")
	case !equal:
		differ(fmt.Sprintf("has the unknown operator %q", t.Operator), "spell the operator Equal or Exists")
	case t.Value == "":
		found.wantsExists = true
		differ(fmt.Sprintf("has no value, so operator Equal (the default) matches only an empty one, not %q", taint.Value), fmt.Sprintf("set operator: Exists (or value: %q)", taint.Value))
	case taint.Value == "":
		differ(fmt.Sprintf("asks for the value %q, and the taint has none", t.Value), "drop the value and set operator: Exists")
	case t.Value == "*":
		found.wantsExists = true
		differ(`has the value "*", which is no wildcard`, "drop the value and set operator: Exists")
	case strings.EqualFold(t.Value, taint.Value):
		differ(fmt.Sprintf("has the value %q, which differs in case from %q", t.Value, taint.Value), fmt.Sprintf("change the value to %q", taint.Value))
	default:
		deliberate = meantElsewhere || !Similar(t.Value, taint.Value)
		differ(fmt.Sprintf("has the value %q, not %q", t.Value, taint.Value), fmt.Sprintf("change the value to %q", taint.Value))
	}
	if t.Effect != "" && t.Effect != taint.Effect {
		correction := "change the effect to " + string(taint.Effect)
		if meantElsewhere {
			correction = "add one with the effect " + string(taint.Effect)
		}
		differ(fmt.Sprintf("has the effect %s, not %s", t.Effect, taint.Effect), correction)
	}
	found.what = "the pod's toleration " + words.List(whats)
	if !deliberate {
		found.likelyTypo, found.correction = true, fmt.Sprintf("correct the toleration for %s: %s", taint.Key, words.List(corrections))
	}
	if sameRole(t.Key, taint.Key) && t.Key != taint.Key { // The old one may serve other clusters.
		found.likelyTypo, found.correction = true, "tolerate "+taint.Key+", the key that this cluster really uses"
	}
	return found, len(whats)
}

func comparison(operator corev1.TolerationOperator) string {
	if operator == corev1.TolerationOpGt {
		return "greater"
	}
	return "less"
}

func sameRole(a, b string) bool {
	controlPlane := []string{"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane"}
	return slices.Contains(controlPlane, a) && slices.Contains(controlPlane, b)
}

// similarKeys also takes a key that lost or gained its domain. A long shared domain does not make two names alike.
func similarKeys(a, b string) bool {
	if path.Dir(a) == path.Dir(b) {
		return Similar(path.Base(a), path.Base(b))
	}
	bare := !strings.Contains(a, "/") || !strings.Contains(b, "/")
	return Similar(a, b) || path.Base(a) == path.Base(b) && (bare || strings.HasSuffix(a, "."+b) || strings.HasSuffix(b, "."+a))
}

// Similar reports whether one word looks like a slip of the hand for the other.
func Similar(a, b string) bool {
	const lettersPerEdit, mostEdits = 4, 2
	if strings.EqualFold(a, b) {
		return true
	}
	// pool-1 and pool-2, or eu-west-1a and eu-west-1b, are siblings.
	if len(a) == len(b) && a[:len(a)-1] == b[:len(b)-1] || withoutDigits(a) == withoutDigits(b) {
		return false
	}
	_, edits := words.Nearest(a, []string{words.Clip(b, maxText)})
	return edits <= min(mostEdits, (min(len(a), len(b))+1)/lettersPerEdit)
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, text)
}
