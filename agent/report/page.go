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

// style is an ANSI graphic rendition.
type style string

const (
	bold    style = "1"
	faint   style = "2"
	red     style = "1;31"
	green   style = "32"
	yellow  style = "1;33"
	magenta style = "1;35"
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

// printf leaves a write error for the final flush to report.
func (p *Page) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

func (p *Page) paint(s style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// paragraph ends a line whose cursor is at the given column, and wraps back to that column.
func (p *Page) paragraph(column int, text string) {
	room := p.width - column - 1
	if room < narrowestColumn {
		p.printf("%s\n", text)
		return
	}
	used := 0
	for word := range strings.SplitSeq(text, " ") {
		length := utf8.RuneCountInString(word)
		switch {
		case used == 0:
		case used+1+length > room:
			p.printf("\n%*s", column, "")
			used = 0
		default:
			p.printf(" ")
			used++
		}
		p.printf("%s", word)
		used += length
	}
	p.printf("\n")
}
