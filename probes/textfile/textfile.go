// Package textfile reads text as editors and PowerShell save it.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader drops a byte-order mark, and turns the UTF-16 that one announces into UTF-8. Other bytes pass unchanged.
func Reader(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// String is Reader for text in memory.
func String(data []byte) string {
	text, _ := io.ReadAll(Reader(bytes.NewReader(data))) // Damaged text is given replacement characters, and no error.
	return string(text)
}
