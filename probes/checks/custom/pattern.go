package custom

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern finds a problem in the last lines of a log. The zero value finds none.
type pattern struct {
	*regexp.Regexp
	// spans marks one that must see more than the last line.
	spans bool
}

// npdPattern is anchored at the end of the last line, and may start in an earlier one.
func npdPattern(key, text string) (pattern, error) {
	if _, err := compile(key, text); err != nil {
		return pattern{}, err
	}
	anchored, err := compile(key, text+`\z`)
	if err != nil {
		return pattern{}, err
	}
	tree, _ := syntax.Parse(anchored.String(), syntax.Perl) // It has just compiled.
	steps, _ := syntax.Compile(tree.Simplify())
	return pattern{anchored, slices.ContainsFunc(steps.Inst, func(step syntax.Inst) bool {
		// For node-problem-detector, ^ is the start of its buffer and not of the last line.
		atStart := step.Op == syntax.InstEmptyWidth && syntax.EmptyOp(step.Arg)&syntax.EmptyBeginText != 0
		return atStart || len(step.Rune) > 0 && step.MatchRune('\n')
	})}, nil
}

// find returns the whole of the lines that match.
func (p pattern) find(recent *recentLines) (string, bool) {
	if p.Regexp == nil {
		return "", false
	}
	if !p.spans {
		last := recent.lines[len(recent.lines)-1]
		return last, p.MatchString(last)
	}
	text := recent.text()
	at := p.FindStringIndex(text)
	if at == nil {
		return "", false
	}
	return strings.TrimLeft(text[strings.LastIndexByte(text[:at[0]], '\n')+1:], "\n"), true
}

// recentLines holds a fixed number of lines, which are empty at first.
type recentLines struct {
	lines  []string
	joined string
}

func (r *recentLines) add(line string) { r.lines, r.joined = append(r.lines[1:], line), "" }

func (r *recentLines) text() string {
	if r.joined == "" {
		r.joined = strings.Join(r.lines, "\n")
	}
	return r.joined
}
