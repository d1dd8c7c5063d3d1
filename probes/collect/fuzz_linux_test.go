package collect

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzAnyFileIsMaskedAndPrintable(f *testing.F) {
	for _, seed := range []string{
		"token: |\n  a\nmaxPods: 1 # b\n", "[r.auth]\npassword = \"\"\"\na\n\"\"\"\nx = [\n]\n", `{"auths":{"r":{"auth":"YTpi"}}}`,
		"[Service]\nEnvironment=\"A=b c\" HTTPS_PROXY=http://u:p@h\nExecStart=/k3s -t a \\\n --v=2\n", "-----BEGIN PRIVATE KEY-----\n\x1b",
		"eth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := &collector{}
		parseRoutes(text, text)
		for _, masked := range []string{
			c.secrets.config(text), c.maskUnit(text), c.secrets.variables(strings.Split(text, "\n")), c.secrets.commandLine(strings.Fields(text)),
		} {
			if strings.ContainsFunc(c.secrets.replacer().Replace(masked), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
				t.Errorf("%q became %q", text, masked)
			}
		}
	})
}
