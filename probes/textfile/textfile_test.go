package textfile

import "testing"

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if got := String([]byte(saved)); got != "aé" {
			t.Errorf("%q became %q", saved, got)
		}
	}
}
