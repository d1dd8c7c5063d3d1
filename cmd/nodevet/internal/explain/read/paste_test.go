package read

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

const (
	pastedYAML = "apiVersion: v1\nkind: Node\nmetadata: {name: w1}\n"
	pastedJSON = `{"kind": "Node",` + "\n" + `"metadata": {"name": "w1"}}` + "\n"
)

func TestAPasteMayKeepItsPrompt(t *testing.T) {
	for _, prompt := range []string{"$", "root@m1:~#", "[ec2-user@ip-10-0-0-1 ~]$", "(base) me@box:~/a b$", `PS C:\Users\me>`} {
		for _, object := range []string{pastedYAML, pastedJSON} {
			reader := Reader{Into: objects.New()}
			err := reader.Read("paste", strings.NewReader(prompt+" kubectl get node w1\n"+object+prompt))
			if err != nil || len(reader.Into.Nodes()) != 1 {
				t.Errorf("%s: %d nodes, %v", prompt, len(reader.Into.Nodes()), err)
			}
		}
	}
}

func TestWhatNoAPIServerWroteIsRefusedByName(t *testing.T) {
	for input, want := range map[string]string{
		"Warning: v1 Endpoints is deprecated\n" + pastedJSON:                  "line 1 is a message from kubectl",
		pastedYAML + "Error from server (Forbidden): pods: not allowed\n":     "line 4 is a message from kubectl",
		"E0309 12:00:00.000000 41 memcache.go:287] no metrics\n" + pastedJSON: "line 1 is a message from kubectl",
		"The connection to the server was refused\n":                          "line 1 is a message from kubectl",
		"kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n":                 "line 3: this is a Helm template",
		pastedYAML + "spec:\n  taints:\n  - key: a\n    effect: NoSch":        `the effect "NoSch"`,
		pastedYAML + "spec: {taints: [{key: --all, effect: NoExecute}]}":      "start with a dash",
		"kind: Node\nmetadata: {name: --all}":                                 "start with a dash",
		"kind: Pod\nmetadata: {name: --all}":                                  "start with a dash",
	} {
		reader := Reader{Into: objects.New()}
		if err := reader.Read("paste", strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", input, err, want)
		}
	}
}
