package read

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
)

// yamlList lets a long List be read a few items at a time, since the YAML library holds a document as a tree that is
// thirty times its size.
type yamlList struct {
	// start is where the items begin in the document's text, or zero outside them.
	start int
	// indent is that of their dashes, or -1 before the first.
	indent int
	// whole is true if the items cannot be read apart from the rest of the document.
	whole bool
}

// followList is told of each line that is neither blank nor a comment, before it is added to the document.
func (p *paste) followList(text []byte, indent, size int) error {
	const batch = 256 << 10
	list := &p.list
	isItem := bytes.HasPrefix(text, []byte("- ")) && (list.indent < 0 || indent == list.indent)
	switch {
	case indent == p.indent && string(bytes.TrimSpace(text)) == "items:":
		*list = yamlList{start: len(p.doc.text) + size, indent: -1}
	case list.start == 0 || list.whole:
	case !isItem && indent <= p.indent:
		list.start = 0
	case isItem:
		if list.indent = indent; len(p.doc.text)-list.start > batch {
			return p.readBatch()
		}
	}
	return nil
}

// readBatch reads the items that have gathered, and leaves the document as if it had none yet.
func (p *paste) readBatch() error {
	doc, list := &p.doc, &p.list
	itemKind := regexp.MustCompile(`(?m)^ {0,` + strconv.Itoa(list.indent+2) + `}(- )?kind:`)
	// Items may leave their kind to a line that has yet to come, or an anchor to a later item.
	if list.whole = !itemKind.Match(doc.text) || p.definesAnchor(); list.whole {
		return nil
	}
	if err := p.readDocument(document{line: doc.line, text: doc.text, unfinished: true}, &p.aliasBudget); err != nil {
		return err
	}
	doc.line += newlines(doc.text[list.start:])
	doc.text = doc.text[:list.start]
	return nil
}

var anchor = regexp.MustCompile(`(?m)[:-] &([\w-]+)(?: |\r?$)`)

// definesAnchor tells an anchor from the same text inside a string by whether an alias of it parses.
func (p *paste) definesAnchor() bool {
	if !bytes.Contains(p.doc.text, []byte(" &")) {
		return false
	}
	match := anchor.FindSubmatch(p.doc.text)
	if match == nil {
		return false
	}
	_, err := parse(slices.Concat(p.doc.text, bytes.Repeat([]byte(" "), p.list.indent), []byte("- *"), match[1]))
	return err == nil
}
