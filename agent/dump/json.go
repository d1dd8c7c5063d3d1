package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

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

func (r *Reader) readJSON(in io.Reader, at place) error {
	s := &stream{Reader: r, place: at, window: &window{source: in, line: 1}}
	s.decoder = json.NewDecoder(s.window)
	for {
		token, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token == json.Delim('{'):
			err = s.document()
		case token == json.Delim('['):
			err = s.items()
		default:
			err = fmt.Errorf("expected Kubernetes objects, as from `%s`", command)
		}
		if err != nil {
			return s.locate(err)
		}
	}
}

// document reads an object whose opening brace is consumed. Only its end shows whether it is a List.
func (s *stream) document() error {
	fields, size, isList := map[string]json.RawMessage{}, 0, false
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if key == "items" {
			isList = true
			if err := s.listItems(fields["kind"]); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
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
	s.window.cut(s.decoder.InputOffset())
	if isList {
		return nil
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	var object summary
	return s.add(&object, json.Unmarshal(data, &object), data)
}

func (s *stream) listItems(listKind json.RawMessage) error {
	if kind := strings.Trim(string(listKind), `"`); kind != "" {
		s.itemKind = strings.TrimSuffix(kind, "List")
	}
	token, err := s.decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('[') {
		return errors.New("`items` is not a list")
	}
	return s.items()
}

func (s *stream) items() error {
	for s.decoder.More() {
		var object summary
		before := s.decoder.InputOffset()
		s.window.cut(before)
		err := s.decoder.Decode(&object)
		data := bytes.TrimLeft(s.window.peek(s.decoder.InputOffset()), ", \t\r\n")
		if len(data) == 0 { // the stream itself is broken, not one field
			return err
		}
		if err := s.add(&object, err, data); err != nil {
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

func cutShort(line int, where string) error {
	return fmt.Errorf("cut short: it ends at line %d, %s; save it again with `%s`", line, where, command)
}
