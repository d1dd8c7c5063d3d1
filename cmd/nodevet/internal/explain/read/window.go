package read

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

var (
	errObjectTooLarge = errors.New("one object is larger than the limit of 16 MiB")
	errFileTooLarge   = errors.New("larger than the limit of 8 GiB; dump only nodes and pods")
)

// window remembers the bytes of the object being decoded. That bounds its size, gives errors
// a line, and lets the few objects that need it be decoded again in full.
type window struct {
	source io.Reader
	kept   []byte
	offset int64 // of kept[0] in the stream
	line   int   // of kept[0]
	ended  bool
}

func (w *window) Read(p []byte) (int, error) {
	if len(w.kept) > maxObject {
		return 0, errObjectTooLarge
	}
	if w.offset > maxFile {
		return 0, errFileTooLarge
	}
	n, err := w.source.Read(p[:min(len(p), 1<<20)])
	w.kept = append(w.kept, p[:n]...)
	w.ended = err == io.EOF
	return n, err
}

// peek returns what is kept, up to an offset in the stream.
func (w *window) peek(offset int64) []byte { return w.kept[:offset-w.offset] }

// cut forgets everything before an offset in the stream.
func (w *window) cut(offset int64) {
	done := w.peek(offset)
	w.line += newlines(done)
	w.kept, w.offset = w.kept[len(done):], offset
}

func (w *window) firstLine() int {
	return w.line + newlines(w.kept[:len(w.kept)-len(bytes.TrimLeft(w.kept, jsonGap))])
}

func (w *window) lastLine() int { return w.line + newlines(bytes.TrimRight(w.kept, "\r\n")) }

// lineOfSyntaxError scans the value at offset again, because a Decoder's own error offsets
// leave out whatever it read as tokens.
func (w *window) lineOfSyntaxError(offset int64) int {
	end := len(w.peek(offset))
	var syntax *json.SyntaxError
	if err := json.NewDecoder(bytes.NewReader(w.kept[end:])).Decode(&struct{}{}); errors.As(err, &syntax) {
		end += max(int(syntax.Offset)-1, 0)
	}
	return w.line + newlines(w.kept[:end])
}

func newlines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
