//go:build e2e && linux

package rig

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// APIServer is the API server's URL, as seen from a node.
const APIServer = "https://10.96.0.1"

// Identity is a client certificate and its key, in PEM.
type Identity struct{ Certificate, Key []byte }

// AgentIdentity returns the certificate of a user with the agent's permissions.
func (r *Rig) AgentIdentity(t testing.TB, user string) Identity {
	t.Helper()
	return r.Identity(t, "/O="+agentGroup+"/CN="+user)
}

// Identity has the lab's authority sign a certificate for a subject such as /CN=name.
func (r *Rig) Identity(t testing.TB, subject string) Identity {
	t.Helper()
	keyFile := filepath.Join(t.TempDir(), "key")
	certificate := lab.Run(t, exec.Command("openssl", "req", "-x509", "-CA", r.PKI("ca.crt"), "-CAkey", r.PKI("ca.key"),
		"-days", "1", "-subj", subject, "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
		"-addext", "basicConstraints=CA:FALSE", "-keyout", keyFile)).OK(t)
	key, err := os.ReadFile(keyFile)
	lab.Must(t, err)
	return Identity{[]byte(certificate), key}
}

// PKI returns the path of one of the lab's certificates or keys.
func (r *Rig) PKI(name string) string { return filepath.Join(r.Dir, "pki", name) }

// User is the identity as the user of a kubeconfig.
func (i Identity) User() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("{client-certificate-data: %s, client-key-data: %s}", encode(i.Certificate), encode(i.Key))
}

// KubeconfigFor returns the text of a kubeconfig. The user is a YAML mapping.
func (r *Rig) KubeconfigFor(server, user string) string {
	ca, _ := os.ReadFile(r.PKI("ca.crt")) // A lab that has started has one.
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: lab, user: %s}]
`, server, base64.StdEncoding.EncodeToString(ca), user)
}

// Share replaces a file under the node's /lab in one step, as a rotation does, and returns its path there.
func Share(t testing.TB, node *lab.Node, name, content string) string {
	t.Helper()
	path := filepath.Join(node.Dir, name)
	lab.Must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	lab.Must(t, os.Rename(path+".new", path))
	return "/lab/" + name
}
