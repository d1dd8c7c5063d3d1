package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestABundleNamesTheChecksThatItDidNotRun(t *testing.T) {
	if b, _ := bundleWith(t, http.NotFound); !strings.Contains(b.Summary, "your own checks: a bundle does not run mine") {
		t.Errorf("the summary is:\n%s", b.Summary)
	}
}
