package report

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// Progress keeps one line of a terminal up to date during a long read. Anywhere else it prints nothing.
type Progress struct {
	out   io.Writer
	next  time.Time
	width int
}

// NewProgress returns a Progress that stays silent for the first second.
func NewProgress(out io.Writer) *Progress {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		out = io.Discard
	}
	return &Progress{out: out, next: time.Now().Add(time.Second)}
}

// Show replaces the line, at most five times a second.
func (p *Progress) Show(text string) {
	if now := time.Now(); now.After(p.next) {
		p.next, p.width = now.Add(time.Second/5), max(p.width, len(text))
		_, _ = fmt.Fprintf(p.out, "\r%-*s", p.width, text)
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.width > 0 {
		_, _ = fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
	}
}
