package apiserver

import (
	"strings"
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestABadServerIsRefusedWithoutQuotingIt(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/empty": ""}).Host
	for _, c := range [][2]string{{"http://a", ""}, {"https://u:secret@a", ""}, {"https://u:secret/@a", ""}, {"", "/empty"}, {"a:1", "/empty"}, {"a:1", "/none"}} {
		if _, err := New(h, c[0], c[1]); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", c, err)
		}
	}
}
