package words

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestPhrases(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Bytes(0), "0 B"},
		{Bytes(200 << 20), "200 MiB"},
		{Bytes(3328599654), "3.1 GiB"},
		{Span(time.Second), "1 second"},
		{Span(-90 * time.Second), "90 seconds"},
		{Span(40 * time.Minute), "40 minutes"},
		{Span(100 * time.Hour), "4 days"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Shell("node-1.example"), "node-1.example"},
		{Shell("a'; reboot $(x)"), `'a'\''; reboot $(x)'`},
		{Line("one\r\ntwo\x1b[31m\u202e", 99), `one two\x1b[31m\u202e`},
		{Line("via http://bob:p@ss/w@rd@proxy:3128 failed", 99), "via http://xxxxx@proxy:3128 failed"},
		{Line("https://example.test/a@b", 99), "https://example.test/a@b"},
		{Clip("ééééé", 8), "éé..."},
		{Unknown("check", "memroy", []string{"pid", "memory"}).Error(), `unknown check "memroy"; did you mean "memory"?`},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add("plain")
	f.Add("\xff\x9b\u2028://a:b@")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 40
		line := Line(text, limit)
		if len(line) > limit || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q became %q", text, line)
		}
	})
}
