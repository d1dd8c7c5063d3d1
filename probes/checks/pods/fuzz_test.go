package pods

import (
	"strings"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/logs"
)

func FuzzLogsAndSetup(f *testing.F) {
	f.Add(`E1226 08:29:37.403394 378 pod_workers.go:1324] "Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for \"a\" with CreatePodSandboxError: \"no IP addresses available in range set\"" pod="shop/a" podUID="1"`)
	f.Add(`time="x" level=error msg="RunPodSandbox for &PodSandboxMetadata{Name:b,Uid:2,Namespace:shop,Attempt:0,} failed, error" error="failed to setup network for sandbox"`)
	f.Add(`{"Networks":[{"Config":{"Source":"{\"plugins\":[{\"ipam\":{\"subnet\":\"10.0.0.0/24\",\"rangeEnd\":\"10.0.0.9\"}}]}"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		h, lines := newHistory(), 0
		for line := range strings.Lines(text) {
			h.readKubelet(logs.Line{Text: line, Time: epoch}, true)
			h.readRuntime(logs.Line{Text: line, Time: epoch})
			lines++
		}
		if got := h.verdict(); got.Status == health.Fail && got.Remedy == "" {
			t.Errorf("no next step for %q", got.Message)
		}
		if stuck := len(h.stopping); stuck > lines {
			t.Errorf("%d stuck pods from %d lines", stuck, lines)
		}
		for _, n := range parseSetup(map[string]string{"config": text, "cniconfig": text}).networks {
			for _, plugin := range n.Plugins {
				if size := plugin.IPAM.size(); size < 0 || size > 1<<32 {
					t.Errorf("%+v has %d addresses", plugin.IPAM, size)
				}
			}
		}
	})
}
