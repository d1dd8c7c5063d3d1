package read

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// input is a file that is read by lines here and as a JSON stream there, so it can take back what was read too far.
type input struct {
	source  io.Reader
	pending []byte
	line    int // of pending[0]
	ended   bool
}

func (in *input) Read(p []byte) (int, error) {
	if len(in.pending) == 0 {
		if _, err := in.peek(1); err != nil {
			return 0, err
		}
	}
	if len(in.pending) == 0 {
		return 0, io.EOF
	}
	n := copy(p, in.pending)
	in.pending = in.pending[n:]
	return n, nil
}

// peek returns the next n bytes, or as many as there are.
func (in *input) peek(n int) ([]byte, error) {
	const chunk = 64 << 10
	for len(in.pending) < n && !in.ended {
		in.pending = slices.Grow(in.pending, max(chunk/2, n-len(in.pending)))
		read, err := in.source.Read(in.pending[len(in.pending):cap(in.pending)])
		in.pending = in.pending[:len(in.pending)+read]
		if in.ended = errors.Is(err, io.EOF); err != nil && !in.ended {
			return nil, err
		}
	}
	return in.pending[:min(n, len(in.pending))], nil
}

// nextLine returns a line with its ending, or nothing at the end of the file. A line past the limit for YAML is cut there.
func (in *input) nextLine() ([]byte, error) {
	for n := headSize; ; n *= 2 {
		text, err := in.peek(n)
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			text = text[:end+1]
		} else if err == nil && len(text) == n && n <= maxYAML {
			continue
		}
		in.pending, in.line = in.pending[len(text):], in.line+1
		return text, err
	}
}

// skip drops a prefix, if it is there.
func (in *input) skip(prefix string) { in.pending = bytes.TrimPrefix(in.pending, []byte(prefix)) }

// resume goes on with what a JSON stream read but did not use.
func (in *input) resume(rest *window) {
	in.pending, in.line = slices.Concat(rest.kept, in.pending), rest.line
}
