package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/words"
)

// concludeDaemonSet asks the opposite question to a pod's: not whether one node fits, but which do not.
func (q *inquiry) concludeDaemonSet(r *Report) {
	missed := q.where(func(c *candidate) bool { return c.selected && c.runs && !c.fits() })
	if left := q.where(func(c *candidate) bool { return !c.selected }); len(left) > 0 {
		r.Notes = append(r.Notes, "its own selector or affinity leaves out "+words.Few(names(left)))
	}
	r.Summary = fmt.Sprintf("%s gets a pod on %d of %s", q.title(), len(r.Fits), words.Count(len(q.candidates), "node"))
	if len(missed) == 0 {
		r.Summary += ", and misses no " + osName(q.os) + " node that it selects"
		if r.Fixes = []Fix{{Steps: q.steps(nil)}}; len(r.Fixes[0].Steps) == 0 {
			r.Fixes = only("leave it as it is")
		}
		return
	}
	// Every toleration is needed, but one example of each other obstacle is enough.
	var obstacles []obstacle
	var nouns []string
	const mostObstacles = 24
	for _, c := range missed {
		for _, o := range c.obstacles {
			fresh := !slices.Contains(nouns, o.noun())
			if len(obstacles) < mostObstacles && (fresh || o.toleration != nil && !covered(obstacles, o)) {
				o.step.Text += likewise(missed, c, o)
				obstacles = append(obstacles, o)
			}
			if fresh && len(nouns) < mostObstacles {
				nouns = append(nouns, o.noun())
			}
		}
	}
	r.Summary += fmt.Sprintf(": it is kept off %s by %s", words.Few(names(missed)), words.Few(nouns))
	r.Fixes = []Fix{{Steps: q.steps(obstacles)}}
	// Tolerating everything would also open the nodes of another operating system.
	mixed := slices.ContainsFunc(q.candidates, func(c *candidate) bool { return c.selected && !c.runs })
	if !mixed && !slices.ContainsFunc(obstacles, func(o obstacle) bool { return o.toleration == nil }) {
		r.Fixes = append(r.Fixes, Fix{Steps: []Step{q.target.tolerate(
			"only if it must run on every node, even those that are unwell, starting or tainted later, tolerate everything",
			[]corev1.Toleration{{Operator: corev1.TolerationOpExists}})}})
	}
}

// likewise names the other nodes that need what one node's step does.
func likewise(missed []*candidate, example *candidate, o obstacle) string {
	others := slices.DeleteFunc(slices.Clone(missed), func(c *candidate) bool { return c == example || !c.has(o) })
	if o.toleration != nil || len(others) == 0 {
		return ""
	}
	return "; likewise for " + words.Few(names(others))
}

func covered(obstacles []obstacle, o obstacle) bool {
	return slices.ContainsFunc(obstacles, func(other obstacle) bool { return other.toleration != nil && *other.toleration == *o.toleration })
}
