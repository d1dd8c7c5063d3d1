package service

import (
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
)

func optionsOf(t *testing.T, text string) map[string][]string {
	t.Helper()
	options, err := unit.DeserializeOptions(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	values := map[string][]string{}
	for _, option := range options {
		values[option.Name] = append(values[option.Name], option.Value)
	}
	return values
}

func TestFlagsStayOneWordEach(t *testing.T) {
	got := optionsOf(t, unitFor(Command{"/opt/my tools/nodevet", []string{"--only=a,b", `--config=/a "b"/100%$HOME`, "--context=a\nUser=b"}}))
	const want = `"/opt/my tools/nodevet" agent --only=a,b "--config=/a \"b\"/100%%$$HOME" "--context=a\nUser=b" $NODEVET_ARGS`
	if len(got["ExecStart"]) != 1 || got["ExecStart"][0] != want || got["User"] != nil {
		t.Errorf("ExecStart = %q, User = %q", got["ExecStart"], got["User"])
	}
}

func TestTheUnitWaitsForNeitherTheKubeletNorTheNetwork(t *testing.T) {
	options := optionsOf(t, packagedUnit)
	for _, key := range []string{"After", "Requires", "Wants", "BindsTo", "PartOf"} {
		if value := strings.Join(options[key], " "); value != "" && value != "local-fs.target" {
			t.Errorf("%s=%s", key, value)
		}
	}
}
