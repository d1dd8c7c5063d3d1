package words

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the cost of comparing names. No valid name comes near it.
const longestName = 320

// List joins names as a sentence does: "a, b and c".
func List[S ~string](names []S) string {
	var out strings.Builder
	for i, name := range names {
		switch {
		case i == 0:
		case i == len(names)-1:
			out.WriteString(" and ")
		default:
			out.WriteString(", ")
		}
		out.WriteString(string(name))
	}
	return out.String()
}

// Nearest returns the valid name that is fewest edits from name, ignoring case, and that number of edits. To
// leave out all before the last dot is one edit.
func Nearest[S ~string](name string, valid []S) (nearest S, edits int) {
	name = strings.ToLower(Clip(name, longestName))
	for i, candidate := range valid {
		whole := strings.ToLower(string(candidate))
		last := whole[strings.LastIndexByte(whole, '.')+1:]
		if d := min(levenshtein.ComputeDistance(name, whole), levenshtein.ComputeDistance(name, last)+1); i == 0 || d < edits {
			nearest, edits = candidate, d
		}
	}
	return nearest, edits
}

// Unknown is the error for a name that is not among the valid ones. It offers the nearest.
func Unknown[S ~string](kind, name string, valid []S) error {
	nearest, _ := Nearest(name, valid)
	return fmt.Errorf("unknown %s %q; did you mean %q?", kind, Clip(name, longestName), nearest)
}

// Few joins a list as List does, but counts all after the first few: "a, b, c and 497 more".
func Few(names []string) string {
	const shown = 3
	if len(names) <= shown+1 {
		return List(names)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
