package read

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// jsonGap is what may stand between two values of an array.
const jsonGap = ", \t\r\n"

// place says where a JSON stream sits in its file.
type place struct {
	line     int    // of the enclosing YAML document or List; 0 if the stream is the file itself
	itemKind string // what the items of a NodeList or PodList are, as they do not say
	depth    int
}

// stream decodes JSON one object at a time, so that memory does not grow with the file.
type stream struct {
	*Reader
	place
	window  *window
	decoder *json.Decoder
}

// readJSON reads values for as long as JSON follows, and returns what it has read of the text after them.
func (r *Reader) readJSON(in io.Reader, at place, line int) (rest *window, err error) {
	s := &stream{Reader: r, place: at, window: &window{source: in, line: line}}
	s.decoder = json.NewDecoder(s.window)
	for {
		token, err := s.decoder.Token()
		switch {
		case err != nil:
		case token == json.Delim('{'):
			err = s.document()
		case token == json.Delim('['):
			err = s.items(nil)
		default:
			err = fmt.Errorf("expected Kubernetes objects, as from `%s`", command)
		}
		if err != nil {
			return s.window, s.locate(err)
		}
		s.window.cut(s.decoder.InputOffset())
		if !s.decoder.More() || !bytes.HasPrefix(bytes.TrimSpace(s.window.kept), []byte("{")) || !looksLikeJSON(s.window.kept) {
			return s.window, nil
		}
	}
}

// document reads an object whose opening brace is consumed. Only its end shows whether it is a List.
func (s *stream) document() error {
	fields, size := map[string]json.RawMessage{}, 0
	var kindless []json.RawMessage
	defer func(outer string) { s.itemKind = outer }(s.itemKind)
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if _, twice := fields[key]; twice {
			s.window.cut(s.decoder.InputOffset())
			return givenTwice(key)
		}
		var value json.RawMessage
		if key == "items" {
			s.itemKind = cmp.Or(itemKindOf(fields), s.itemKind)
			err = s.listItems(&kindless)
		} else {
			err = s.decoder.Decode(&value)
		}
		if err != nil {
			return err
		}
		if size += len(key) + len(value); size > maxObject {
			return errObjectTooLarge
		}
		fields[key] = value
	}
	if _, err := s.decoder.Token(); err != nil {
		return err
	}
	if _, isList := fields["items"]; isList {
		return s.closeList(fields, kindless)
	}
	data := bytes.TrimLeft(s.window.peek(s.decoder.InputOffset()), jsonGap)
	return s.add(summarize(data))
}

func itemKindOf(list map[string]json.RawMessage) string {
	return strings.TrimSuffix(strings.Trim(string(list["kind"]), `"`), "List")
}

// closeList files the items that had to wait for the kind of their list, as in a NodeList with sorted keys.
func (s *stream) closeList(fields map[string]json.RawMessage, kindless []json.RawMessage) error {
	s.itemKind = cmp.Or(itemKindOf(fields), s.itemKind)
	if kind := objects.Identify(strings.Trim(string(fields["apiVersion"]), `"`), s.itemKind); kind != nil {
		s.Into.Include(kind)
	}
	for _, data := range kindless {
		if err := s.add(summarize(data)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) listItems(kindless *[]json.RawMessage) error {
	token, err := s.decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('[') {
		return errors.New("`items` is not a list")
	}
	return s.items(kindless)
}

// items reads to the end of an array. Those that do not say their kind are set aside in kindless, unless it is nil.
func (s *stream) items(kindless *[]json.RawMessage) error {
	for setAside := 0; s.decoder.More(); {
		var data json.RawMessage
		s.window.cut(s.decoder.InputOffset())
		if err := s.decoder.Decode(&data); err != nil {
			return err
		}
		object := summarize(data)
		if setAside += len(data); object.Kind == "" && s.itemKind == "" && kindless != nil && setAside < maxYAML {
			*kindless = append(*kindless, data)
		} else if err := s.add(object); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return err
}

func (s *stream) locate(err error) error {
	var syntax *json.SyntaxError
	switch {
	case s.depth > 0:
		return err
	case s.line > 0:
		return fmt.Errorf("document at line %d: %w", s.line, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), s.window.ended && errors.As(err, &syntax) && strings.Contains(err.Error(), "unexpected end"):
		return cutShort(s.window.lastLine(), "in the middle of the JSON")
	case errors.As(err, &syntax) && strings.Contains(err.Error(), "max depth"):
		err = errTooDeep
	case errors.As(err, &syntax):
		return fmt.Errorf("line %d: not valid JSON: %w", s.window.lineOfSyntaxError(s.decoder.InputOffset()), err)
	}
	return fmt.Errorf("line %d: %w", s.window.firstLine(), err)
}

var errTooDeep = errors.New("nested deeper than the limit of 10,000 levels")

func givenTwice(key string) error { return fmt.Errorf("the key %.80q is given twice; keep one", key) }

func cutShort(line int, where string) error {
	return fmt.Errorf("cut short: it ends at line %d, %s; save it again with `%s`", line, where, command)
}
