//go:build !windows

package main

import (
	"os/exec"
	"strings"
	"testing"
)

// Whatever the agent links costs memory on every node, and probes must know nothing of the loop that runs them.
func TestImportsRunOneWay(t *testing.T) {
	for packages, forbidden := range map[string][]string{
		"nodevet/cmd/nodevet-agent": {
			"nodevet/cmd/nodevet/", "k8s.io/dynamic-resource-allocation", "k8s.io/pod-security-admission",
			"github.com/google/cel-go", "cel.dev/cel-go", "k8s.io/client-go/kubernetes",
		},
		"nodevet/cmd/nodevet-witness": {"k8s.io/", "net/http", "crypto/", "nodevet/agent", "nodevet/probes/host"},
		"nodevet/agent/...":           {"nodevet/cmd/"},
		"nodevet/probes/...":          {"nodevet/agent", "nodevet/cmd/"},
	} {
		linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", packages).Output()
		if err != nil {
			t.Fatalf("go list -deps %s: %v", packages, err)
		}
		for dependency := range strings.Lines(string(linked)) {
			for _, prefix := range forbidden {
				if strings.HasPrefix(dependency, prefix) {
					t.Errorf("%s links %s", packages, strings.TrimSpace(dependency))
				}
			}
		}
	}
}
