//go:build bench && linux

package kernel

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nodevet/probes/host/hosttest"
)

// TestPeerScore matches the captured records as node-problem-detector does, with its stock rules for the kernel's log.
// NPD names the directory that holds its config/.
func TestPeerScore(t *testing.T) {
	type rule struct{ Reason, Pattern string }
	var rules []rule
	for _, name := range []string{"kernel-monitor.json", "readonly-monitor.json"} {
		var config struct{ Rules []rule }
		text, err := os.ReadFile(filepath.Join(os.Getenv("NPD"), "config", name))
		hosttest.Must(t, err)
		hosttest.Must(t, json.Unmarshal(text, &config))
		rules = append(rules, config.Rules...)
	}
	files, err := filepath.Glob("testdata/*/*.kmsg")
	hosttest.Must(t, err)
	for _, file := range files {
		log, err := os.ReadFile(file)
		hosttest.Must(t, err)
		var reasons []string
		for _, r := range rules {
			atEnd := regexp.MustCompile(r.Pattern + `\z`)
			if slices.ContainsFunc(strings.Split(string(log), "\n"), func(line string) bool { return atEnd.MatchString(strings.TrimSpace(line)) }) {
				reasons = append(reasons, r.Reason)
			}
		}
		t.Logf("%-45s nodevet: %-60s the peer: %s", file, tally(checkOnce(t, string(log)).past()), reasons)
	}
}
