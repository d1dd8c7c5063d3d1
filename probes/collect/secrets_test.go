package collect

import (
	"strings"
	"testing"
)

// In each sample, whatever is spelt with LEAK must go.
func TestConfigsLoseTheirSecretsAndKeepTheirSettings(t *testing.T) {
	for name, c := range map[string]struct{ text, kept string }{
		"YAML scalars": {"token: LEAK\nagent-token: 'LEAK two'\nnode-name: w1\n", "node-name: w1"},
		"YAML blocks":  {"token: |\n  LEAK\n\n  LEAK\netcd-s3-secret-key:\n  LEAK\nserver: https://a:6443\n", "server: https://a:6443"},
		"YAML lists":   {"staticPodURLHeader:\n  X-Mine:\n  - LEAK\npasswords:\n- LEAK\nmaxPods: 110\n", "maxPods: 110"},
		"YAML flow":    {"staticPodURLHeader: {X-Mine: [LEAK]}\nregistry: {user: a, password: LEAK}\nevictionHard: {memory.available: 200Mi}\n", "{memory.available: 200Mi}"},
		"k3s": {
			"datastore-endpoint: mysql://k3s:LEAK@tcp(db:3306)/k3s\nvpn-auth: name=tailscale,joinKey=LEAK\nkubelet-arg:\n- \"max-pods=50\"\n- manifest-url-header=a:LEAK\n",
			"max-pods=50",
		},
		"the kubelet's own words": {"authentication:\n  anonymous:\n    enabled: false\ntlsPrivateKeyFile: /a.key\n", "    enabled: false\ntlsPrivateKeyFile: /a.key"},
		"TOML tables": {
			"[plugins.cri.registry.configs.\"r.io\".auth]\nusername = \"LEAK\"\npassword = \"LEAK\"\n[plugins.cri.registry.headers]\nX-Mine = [\n\"LEAK\",\n]\n[plugins.cri]\nsandbox_image = \"pause:3\"\n",
			`sandbox_image = "pause:3"`,
		},
		"TOML strings":      {"password = \"\"\"\nLEAK\n\"\"\"\nconfigs.\"r.io\".auth.auth = \"LEAK\"\nversion = 2\n", "version = 2"},
		"JSON on one line":  {`{"log-opts":{"splunk-token":"LEAK"},"proxies":{"http-proxy":"http://u:LE/AK@LEAK@proxy:3128"},"auths":{"r.io":{"x":"LEAK"}},"debug":true}`, "proxy:3128"},
		"comments":          {"# the password is LEAK\nmaxPods: 1 # was LEAK\n", "#\nmaxPods: 1"},
		"tight comments":    {"maxPods: 1 #was LEAK\nport: 2\t# LEAK\nname = \"a #b\" # LEAK\n", `name = "a #b"`},
		"a table's comment": {"[registry.headers] # ours\nX-Mine = \"LEAK\"\n[registry]\nversion = 2\n", "version = 2"},
		"flags":             {"--token=LEAK\n--etcd-s3-secret-key LEAK\n--node-ip=10.0.0.1 -t LEAK\n", "--node-ip=10.0.0.1"},
		"Windows lines":     {"token:\r\n  LEAK\r\nmaxPods: 1\r\n", "maxPods: 1\n"},
	} {
		if got := new(secrets).config(c.text); strings.Contains(got, "LEAK") || !strings.Contains(got, c.kept) {
			t.Errorf("%s became:\n%s", name, got)
		}
	}
}

func TestOnlyKnownVariablesKeepTheirValues(t *testing.T) {
	got := new(secrets).variables([]string{
		"K3S_TOKEN=LEAK", "INNOCENT=LEAK", "HTTPS_PROXY=http://u:LEAK x@proxy:3128", "http_proxy=u:LEAK@proxy", "NO_PROXY=10.0.0.0/8",
		"KUBELET_EXTRA_ARGS=--max-pods=9 --token LEAK",
	})
	for _, kept := range []string{"INNOCENT=", "@proxy:3128", "NO_PROXY=10.0.0.0/8", "--max-pods=9"} {
		if strings.Contains(got, "LEAK") || !strings.Contains(got, kept) {
			t.Errorf("want %q and no secret in:\n%s", kept, got)
		}
	}
}

func TestCommandLinesLoseTheirSecrets(t *testing.T) {
	got := new(secrets).commandLine([]string{"k3s", "-t", "LEAK", "--token=LEAK LEAK", "--password", "-LEAK", "--anonymous-auth=false", "--kubelet-arg=manifest-url-header=a:LEAK", "--v", "2"})
	if strings.Contains(got, "LEAK") || !strings.Contains(got, "--anonymous-auth=false\n") || !strings.HasSuffix(got, "--v\n2\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAKeyInALogGoesEvenWithoutItsFirstLine(t *testing.T) {
	body := strings.Repeat("LEAK", 16)
	got := redactLines(body + "\nLEAK==\n-----END EC PRIVATE KEY-----\n12:00 -----BEGIN EC PRIVATE KEY-----\n12:00 " + body + "\n12:00 LEAK==\n12:00 -----END EC PRIVATE KEY-----\nstarted\x1b[2J\n")
	if strings.Contains(got, "LEAK") || strings.Contains(got, "\x1b") || !strings.Contains(got, "\nstarted") {
		t.Errorf("got:\n%s", got)
	}
}

func TestASecretBeforeACommentIsRememberedWithoutIt(t *testing.T) {
	s := new(secrets)
	s.config("token: 'hunter2hunter2' # ours\n")
	if got := s.replacer().Replace("sent hunter2hunter2"); got != "sent xxxxx" {
		t.Errorf("got %q", got)
	}
}
