package logs

import (
	"strconv"
	"strings"

	"nodevet/probes/words/redact"
)

// traceKept is how many lines of a stack trace are kept. A dump of every goroutine has tens of thousands.
const traceKept = 40

// IsTrace reports whether a line is part of a Go stack trace, or is indented as a program's usage text is.
func IsTrace(text string) bool {
	if text == "" || text[0] == '\t' || strings.HasPrefix(text, "  ") {
		return true
	}
	word, rest, _ := strings.Cut(text, " ")
	call := strings.Contains(word, "(") && strings.Contains(word, ".") && strings.HasSuffix(text, ")") || strings.HasPrefix(word, "panic(")
	return call || word == "goroutine" || strings.HasPrefix(text, "created by ") ||
		strings.Contains(word, ".go:") && (rest == "" || strings.HasPrefix(rest, "+0x"))
}

// IsCrash reports whether a line is the first that a Go program prints as it crashes.
func IsCrash(text string) bool {
	word, _, _ := strings.Cut(text, ": ")
	return word == "panic" || word == "fatal error" || len(word) < len(text) && len(word) <= 7 && strings.HasPrefix(word, "SIG")
}

// joiner makes one line of each message. It puts together a value that klog spread over several lines, between "=<" and
// ">", and drops the further lines of any other message that holds a pod's data, since nothing in them shows that.
type joiner struct {
	open  *Line
	value strings.Builder
	// last is the latest line that was given, and spilling says that the lines since then were part of it.
	last     Line
	spilling bool
}

func (j *joiner) continuesLast(line Line) bool {
	// Docker, the journal and the reader of files each cut a line, the first of them at 16 KiB.
	const cutAt = 16_000
	last := j.last.Text
	cut, unescaped := len(last) >= cutAt, isKlog(last) && !strings.Contains(last[:min(len(last), 100)], `] "`)
	if !cut && !unescaped || line.Manager || line.Run != j.last.Run || isKlog(line.Text) || IsCrash(line.Text) || Parse(line.Text).Level != Plain {
		return false
	}
	return j.spilling || cut || redact.PodData(last+"\n.") != last+"\n."
}

func (j *joiner) add(line Line, yield func(Line)) {
	const maxValue = 8 << 10
	if j.open != nil {
		rest, closes := strings.CutPrefix(strings.TrimPrefix(line.Text, " "), ">")
		if !closes && !line.Manager && !isKlog(line.Text) {
			if j.value.Len() < maxValue {
				j.value.WriteString(strings.TrimSpace(line.Text) + " ")
			}
			return
		}
		whole := *j.open
		whole.Text += strconv.Quote(strings.TrimSpace(j.value.String()))
		j.open, j.value = nil, strings.Builder{}
		if closes {
			whole.Text += rest
			line = whole
		} else {
			yield(whole)
		}
	}
	if strings.HasSuffix(line.Text, "=<") && isKlog(line.Text) && len(line.Text) < 4*maxValue {
		line.Text = strings.TrimSuffix(line.Text, "<")
		j.open = new(line)
		return
	}
	if j.spilling = j.continuesLast(line); !j.spilling {
		j.last = line
		yield(line)
	}
}
