package main

import (
	"strings"
	"testing"
)

func TestOnMacOSOnlyTheClustersCommandsRun(t *testing.T) {
	for line, runs := range map[string]bool{
		"status": true, "explain node": true, "bundle --node w1": true, "cleanup": true, "version": true,
		"check --all-nodes": true, "check -f evidence.tar.gz": true, "preflight --for drain -l pool=a": true,
		"check": false, "preflight": false, "agent": false, "service install": false, "config check": false, "bundle": false,
	} {
		cmd, flags, err := newRootCommand().Find(strings.Fields(line))
		if err != nil || cmd.ParseFlags(flags) != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if err := requireNodeSystem(cmd, "darwin"); (err == nil) != runs || requireNodeSystem(cmd, "linux") != nil {
			t.Errorf("%s on macOS gives %v", line, err)
		}
	}
}
