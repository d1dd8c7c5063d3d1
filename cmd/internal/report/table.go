package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"nodevet/probes/words"
)

// FieldWidth is the room for the label of a Field.
const FieldWidth = len("history: ")

// Text prints a paragraph, or with no text an empty line.
func (p *Page) Text(text string) { p.Paragraph(0, words.Printable(text)) }

// Field prints an indented paragraph with a label, unless there is no text.
func (p *Page) Field(label, text string) {
	if text != "" {
		p.Labelled(2, FieldWidth, label, text)
	}
}

// Table prints rows of equal length, with a dash for an empty cell. A terminal gets the last column wrapped. If brief,
// that column is instead cut so that a row is one line, or left out where there is no room.
func (p *Page) Table(rows [][]string, brief bool) {
	const gap, pipeWidth, leastRoom = 2, 120, 12
	if len(rows) == 0 {
		return
	}
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell(row[i]))+gap)
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, width := range widths {
			fmt.Fprintf(&line, "%-*s", width, cell(row[i]))
		}
		column := utf8.RuneCountInString(line.String())
		switch room := cmp.Or(p.width, pipeWidth) - column - 1; {
		case !brief:
			p.Printf("%s", &line)
			p.Paragraph(column, cell(row[last]))
		case room < leastRoom:
			p.Printf("%s\n", strings.TrimRight(line.String(), " "))
		default:
			p.Printf("%s%s\n", &line, words.Clip(cell(row[last]), room))
		}
	}
}

func cell(text string) string { return cmp.Or(words.Printable(text), "-") }
