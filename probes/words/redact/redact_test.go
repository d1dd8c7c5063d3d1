package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSecretsAreMasked(t *testing.T) {
	const secret = "s3cr3tv4lu3s3cr3"
	for _, text := range []string{
		"proxyconnect http://bob:%@/x@proxy:3128 refused", "HTTPS_PROXY=bob:%@proxy:3128", "dial root:%@tcp(db:3306)/k3s",
		"Authorization: Bearer %", `"Authorization":["Basic %"]`, "with bearer %", `-H \"Authorization: Basic %\"`,
		"--token=%", "--token %", "--registry-password %", "K3S_TOKEN=%", "AWS_SECRET_ACCESS_KEY=%",
		`password="a b %"`, `{"password":"%"}`, `err="bad {\"identitytoken\":\"%\"}"`, `password = '%'`, "Password:% Auth:",
		`password="it's %"`, `password: 'a "b" %'`, `--password "a b %"`, `--password 'a b %'`,
		"  token: %", "a\n  client-key-data: %\nb", "login with password: %", "rejected token: %", `{"auth": "%"}`,
		"https://blob/x?X-Amz-Signature=%&a=b", "https://blob/x?sv=1&sig=%",
		"token abcdef.% is invalid", "used abcdef.%.", "got eyJhbGciOiJSUzI1NiJ9.eyJhdWQiOlsi.%",
		"K10" + strings.Repeat("ab", 32) + "::server:%", "ghp_%", "LS0tLS1CRUdJTiBSU0Eg%",
		"-----BEGIN RSA PRIVATE KEY-----\n%\n-----END RSA PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\\n%",
	} {
		if got := Text(strings.Replace(text, "%", secret, 1)); strings.Contains(got, secret) || !strings.Contains(got, Mask) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOrdinaryErrorsAreKept(t *testing.T) {
	for _, text := range []string{
		`secret "db" not found`, "failed to fetch token: serviceaccounts \"x\" not found", "failed to authorize: failed to fetch anonymous token: unexpected status 403",
		"pull registry.k8s.io/pause:3.9@sha256:7031c1b283388d2c", "--token-auth-file=/etc/tokens.csv", "--authorization-mode=Webhook",
		"open /etc/kubernetes/pki/ca.key: no such file or directory", "unknown flag: --network-plugin", "invalid bearer token",
		`Get "https://10.96.0.1:443/api/v1/nodes?limit=500": dial tcp 10.96.0.1:443: i/o timeout`,
	} {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestALineOfJSONStaysValid(t *testing.T) {
	for _, text := range []string{"run k3s --token LEAK", `it ran "k3s --token LEAK"`, `password="LEAK"`, "password='LEAK", "it needs --token "} {
		before, _ := json.MarshalIndent([]string{text, "next"}, "", " ")
		var after strings.Builder
		for line := range strings.Lines(string(before)) {
			after.WriteString(Text(line))
		}
		if !json.Valid([]byte(after.String())) || strings.Contains(after.String(), "LEAK") {
			t.Errorf("%s became %s", before, &after)
		}
	}
}
