package read

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

const byteOrderMark = "\ufeff"

// paste cuts a file into JSON streams, YAML documents and text for people. Unless that text has some of kubectl's
// output, it drops only what is known to hold no object: prompts, a shell's farewell, the logs of
// `kubectl cluster-info dump`, and the sentences around a code fence.
type paste struct {
	*Reader
	in *input
	// terminal matches a line that a shell or ssh wrote.
	terminal *regexp.Regexp

	doc document
	// indent is that of the document's top level, or -1 before its first key, and opener is that key.
	indent    int
	opener    string
	versioned bool

	fenced, hasFence  bool
	size, aliasBudget int64
	textSize          int
	list              yamlList

	// refusal is why the first part that is no object was not read. It is the answer if there is nothing else.
	refusal error
	// damaged are the parts that look like objects, and could not be read.
	damaged []error
}

func newPaste(r *Reader, in *input) *paste {
	const (
		prompt   = `(?:[$%❯➜]|PS [^>]*>|[A-Z]:\\[^>]*>\S*|(?:\(\S+\) )?\[?[\w.-]+@[\w.-]+[^$#%]*[$#%]|[\w.-]+:\S* \w+\$|(?:ba)?sh-[\d.]+[$#])(?:\s|$)`
		farewell = `(?:(?:Shared c|C)onnection to \S+ closed.*|logout|exit)\s*$`
	)
	return &paste{Reader: r, in: in, terminal: regexp.MustCompile(`^(?:` + prompt + `|` + farewell + `)`), indent: -1, aliasBudget: maxYAML}
}

func (p *paste) readAll() error {
	before := p.text.Found()
	if err := p.read(); err != nil {
		return cmp.Or(p.refusal, err)
	}
	if p.text.Found() == before {
		return p.refusal
	}
	p.Skipped = append(p.Skipped, p.damaged...)
	return nil
}

func (p *paste) read() error {
	for {
		head, err := p.in.peek(headSize)
		switch {
		case err != nil:
			return err
		case len(head) == 0:
			return p.flush()
		case bytes.HasPrefix(head, []byte(byteOrderMark)): // Two saved files were joined.
			p.in.skip(byteOrderMark)
			err = p.flush()
		case p.startsJSON(head):
			err = p.takeJSON()
		default:
			err = p.takeLine()
		}
		if err != nil {
			return err
		}
	}
}

// startsJSON is true at the start of a document, or for a brace that cannot belong to the YAML before it.
func (p *paste) startsJSON(head []byte) bool {
	text := bytes.TrimLeft(head, " \t")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && looksLikeJSON(text) && !isTextLine(text) &&
		(p.indent < 0 || text[0] == '{' && len(head)-len(text) <= p.indent)
}

// isTextLine reports whether the first line is JSON that belongs to other output: a record of a log, which has no
// kind, or an annotation that `describe` has cut.
func isTextLine(head []byte) bool {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.HasSuffix(bytes.TrimSpace(line), []byte("...")) || line[0] == '{' && json.Valid(line) && !bytes.Contains(line, []byte(`"kind"`)) && !bytes.Contains(line, []byte(`"items"`))
}

func (p *paste) takeJSON() error {
	if err := p.flush(); err != nil {
		return err
	}
	rest, err := p.readJSON(p.in, place{}, p.in.line)
	if err == nil {
		p.in.resume(rest)
		return nil
	}
	// Beside kubectl's own output, this may be some config file, or a part of one.
	const mostDamaged, longestDamaged = 16, 1 << 20
	if p.text.Found() == 0 || len(p.damaged) > mostDamaged || rest.offset > longestDamaged || errors.Is(err, errObjectTooLarge) {
		return err
	}
	p.damaged = append(p.damaged, err)
	p.in.resume(rest)
	_, err = p.in.nextLine()
	return err
}

func (p *paste) takeLine() error {
	number := p.in.line
	line, err := p.in.nextLine()
	if err != nil {
		return err
	}
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	// Anything deeper than the top level may be a line of a value.
	if blank := len(bytes.TrimSpace(text)) == 0; !blank && (p.indent < 0 || indent <= p.indent) {
		switch {
		case bytes.HasPrefix(text, []byte("```")):
			p.hasFence = true
			err := p.endOutput(line)
			p.fenced = p.fenced == (bytes.Count(text, []byte("```"))%2 == 0)
			return err
		case bytes.HasPrefix(text, []byte("==== START logs for ")):
			return p.skipLogs()
		case separates(text):
			return p.flush()
		case p.terminal.Match(text):
			return p.endOutput(line)
		case text[0] != '#':
			if err := p.noteKey(text, indent); err != nil {
				return err
			}
		}
	}
	if len(bytes.TrimSpace(text)) > 0 && text[0] != '#' {
		if err := p.followList(text, indent, len(line)); err != nil {
			return err
		}
	}
	switch p.size += int64(len(line)); {
	case p.size > maxFile:
		return errFileTooLarge
	case len(p.doc.text)+len(line) > maxYAML:
		return fmt.Errorf("one document is larger than the limit of 32 MiB, and is no plain List; use `%s`", command)
	}
	if p.doc.text == nil {
		p.doc.line = number
	}
	p.doc.text = append(p.doc.text, line...)
	return nil
}

// endOutput takes a line that no command's output runs across, and that may have the next command.
func (p *paste) endOutput(line []byte) error {
	err := p.flush()
	p.text.Break()
	p.text.Add(line, false)
	return err
}

// noteKey ends the document where a top-level key shows that two outputs were appended.
func (p *paste) noteKey(text []byte, indent int) error {
	key, _, _ := bytes.Cut(text, []byte(":"))
	version := string(key) == "apiVersion"
	if version && p.versioned || string(key) == "kind" && p.opener == "kind" {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if p.indent < 0 {
		p.indent, p.opener = indent, string(key)
	}
	p.versioned = p.versioned || version
	return nil
}

func separates(line []byte) bool {
	for _, mark := range []string{"---", "..."} {
		if rest, ok := bytes.CutPrefix(line, []byte(mark)); ok {
			rest = bytes.TrimSpace(rest)
			return len(rest) == 0 || rest[0] == '#'
		}
	}
	return bytes.HasPrefix(line, []byte("%YAML"))
}

// skipLogs passes a container's log, whose last line may have no ending.
func (p *paste) skipLogs() error {
	for {
		line, err := p.in.nextLine()
		switch {
		case err != nil:
			return err
		case len(line) == 0:
			return cutShort(p.in.line-2, "in the middle of a container's log")
		case bytes.Contains(line, []byte("==== END logs for ")):
			return p.flush()
		}
	}
}

var objectKey = regexp.MustCompile(`(?m)^[ -]*(?:\{ ?|")?(?:apiVersion|kind|items)"?:`)

// flush reads what has gathered, as YAML or else as text.
func (p *paste) flush() error {
	const mostDamaged = 16
	doc, empty := p.doc, p.indent < 0
	p.doc, p.indent, p.opener, p.versioned, p.list = document{}, -1, "", false, yamlList{}
	var err error
	isObject := !empty && objectKey.Match(doc.text)
	isText := !isObject && !bytes.Contains(doc.text, []byte("kind:"))
	switch {
	case isText && p.readStatus(doc):
		return nil
	case empty, isText && p.refusal != nil:
	case isText && p.hasFence && !p.fenced:
		err = doc.strayText()
	default:
		if err = p.readYAML(doc, &p.aliasBudget); err == nil {
			return nil
		}
	}
	if p.textSize += len(doc.text); p.textSize > maxYAML {
		return fmt.Errorf("its text is larger than the limit of 32 MiB; use `%s`", command)
	}
	p.text.Add(doc.text, isObject)
	if p.refusal = cmp.Or(p.refusal, err); isObject {
		p.damaged = append(p.damaged, err)
	}
	if len(p.damaged) > mostDamaged || errors.Is(err, errAliases) {
		return err
	}
	return nil
}
