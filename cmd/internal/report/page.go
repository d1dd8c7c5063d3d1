package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style is an ANSI graphic rendition.
type Style string

// The styles.
const (
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "1;31"
	Green   Style = "32"
	Yellow  Style = "1;33"
	Magenta Style = "1;35"
)

// narrowestColumn is the least room in which wrapped text still reads better than unwrapped.
const narrowestColumn = 30

// Page is text on its way to a terminal or a file. Only a terminal gets colour and wrapping, so that grep sees whole lines.
type Page struct {
	out    *bufio.Writer
	colour bool
	width  int
}

func newPage(out io.Writer) *Page {
	page := &Page{out: bufio.NewWriter(out)}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		page.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(file)
		page.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return page
}

// Printf leaves a write error for the final flush to report.
func (p *Page) Printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

// Paint colours text, on a terminal.
func (p *Page) Paint(s Style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Paragraph ends a line whose cursor is at the given column, and wraps back to that column.
func (p *Page) Paragraph(column int, text string) {
	room := p.width - column - 1
	if room < narrowestColumn {
		p.Printf("%s\n", text)
		return
	}
	used := 0
	for word := range strings.SplitSeq(text, " ") {
		length := utf8.RuneCountInString(word)
		switch {
		case used == 0:
		case used+1+length > room:
			p.Printf("\n%*s", column, "")
			used = 0
		default:
			p.Printf(" ")
			used++
		}
		p.Printf("%s", word)
		used += length
	}
	p.Printf("\n")
}
