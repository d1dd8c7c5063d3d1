//go:build e2e && linux

package causes

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// quoting makes the agent publish every error of a pod's, whoever is to blame for it.
const quoting = `
checks:
- {id: quoted.sync, remedy: none, log: {file: /lab/kubelet.log, pattern: 'Error syncing pod'}}
- {id: quoted.start, remedy: none, log: {file: /lab/containerd.log, pattern: 'StartContainer.* failed'}}
`

func testSecretsStayOnTheNode(t *testing.T, p patient) {
	const secret, fromSecret = "correct-horse", "env: [{name: PAYMENTS, valueFrom: {secretKeyRef: {name: payments, key: %s}}}], "
	agent := p.rig.StartAgent(t, p.Node, rig.Settings{Config: rig.Hasty + quoting})
	cases := map[string]struct{ value, use string }{
		"nul":     {secret + "\x00", ""},
		"lines":   {secret + "\n\"" + secret + "\": \\\n > " + secret + "\x00" + secret, ""},
		"long":    {strings.Repeat(secret+" ", 3000) + "\x00", ""},
		"binary":  {"\xff\xfe" + secret, ""},
		"command": {"/" + secret + ": " + secret + "\n" + secret, "command: ['$(PAYMENTS)']"},
		"subpath": {"/" + secret + "\n" + secret, "volumeMounts: [{name: v, mountPath: /v, subPathExpr: '$(PAYMENTS)'}]"},
		"hook":    {secret + "\n" + secret, "lifecycle: {postStart: {exec: {command: [sh, -c, 'printenv PAYMENTS >&2; false']}}}"},
	}
	var data, pods strings.Builder
	for name, c := range cases {
		fmt.Fprintf(&data, "%s: '%s', ", name, base64.StdEncoding.EncodeToString([]byte(c.value)))
		pods.WriteString(p.pod("secret-"+name, fmt.Sprintf(fromSecret, name)+c.use, "volumes: [{name: v, emptyDir: {}}]"))
	}
	p.rig.Apply(t, "---\n{apiVersion: v1, kind: Secret, metadata: {name: payments}, data: {"+data.String()+"}}\n"+pods.String())
	for name := range cases {
		lab.Eventually(t, lab.Timeout, func() error {
			return p.Exec(t, "grep", "-q", "Error syncing pod.*default/secret-"+name, "/lab/kubelet.log").Err()
		})
	}
	p.Sh(t, "grep -q "+secret+" /lab/kubelet.log; grep -q "+secret+" /lab/containerd.log")

	_, port, _ := strings.Cut(agent.Address, ":")
	for name, read := range map[string]func() string{
		"the Node": func() string { return p.rig.Kubectl(t, "get", "node", p.Name, "-o", "json") },
		"its Events": func() string {
			return p.rig.Kubectl(t, "get", "events", "--field-selector", "involvedObject.name="+p.Name, "-o", "json")
		},
		"the agent's log": func() string { return agent.Log(t) },
		"/status":         func() string { return p.Sh(t, "busybox wget -qO- http://127.0.0.1:"+port+"/status") },
		"check":           func() string { return p.Nodevet(t, "check", "--config", "/lab/"+port+".yaml", "-o", "json").Stdout },
		"a bundle":        func() string { return p.Sh(t, p.Install(t)+" bundle - | tar xzO") },
	} {
		lab.Eventually(t, lab.Timeout, func() error {
			text := read()
			if at := strings.Index(text, secret); at >= 0 {
				t.Fatalf("%s has the Secret: %s", name, text[max(0, at-400):at+len(secret)])
			}
			if !strings.Contains(text, "xxxxx") {
				return fmt.Errorf("%s quotes no pod's error yet", name)
			}
			return nil
		})
	}
	p.rig.Kubectl(t, "delete", "pods", "-l", "node="+p.Name, "--wait=false")
}
