package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
)

const withOverride = `apiVersion: nodevet/v1
overrides:
  - selector: pool=gpu
    settings: {profile: file, only: [file], skip: [file], kubeletConfig: file, kubeletVersion: file, criEndpoint: file,
               dockerHost: file, dockerEditions: [file], maxPrograms: 9}
`

func settingsInPool(t *testing.T, args ...string) *config.Config {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(file, []byte(withOverride), 0o600); err != nil {
		t.Fatal(err)
	}
	s := NewSettings(&cobra.Command{})
	s.AddAgentFlags()
	if err := s.Cmd.ParseFlags(append(args, "--config", file)); err != nil {
		t.Fatal(err)
	}
	c, err := s.Load()
	if err != nil {
		t.Fatal(err)
	}
	inPool, _ := c.ForLabels(map[string]string{"pool": "gpu"})
	return inPool
}

func TestAFlagBeatsAnOverrideForItsOwnKeyOnly(t *testing.T) {
	t.Setenv("DOCKER_HOST", "")
	fields := map[string]string{
		"profile": "Profile", "only": "Only", "skip": "Skip", "kubelet-config": "KubeletConfig", "kubelet-version": "KubeletVersion",
		"cri-endpoint": "CRIEndpoint", "docker-host": "DockerHost", "docker-editions": "DockerEditions",
	}
	for given := range fields {
		c := settingsInPool(t, "--"+given+"=flag")
		for flag, field := range fields {
			got := reflect.ValueOf(*c).FieldByName(field)
			if got.Kind() == reflect.Slice {
				got = got.Index(0)
			}
			if (got.String() == "flag") != (flag == given) || c.MaxPrograms != 9 {
				t.Errorf("with --%s, %s is %s and maxPrograms %d", given, field, got, c.MaxPrograms)
			}
		}
	}
}

func TestTheEnvironmentAndAnEmptyFlagBeatAnOverride(t *testing.T) {
	t.Setenv("DOCKER_HOST", "environment")
	if c := settingsInPool(t, "--skip="); c.DockerHost != "environment" || strings.Join(c.Skip, "") != "" {
		t.Errorf("dockerHost is %s, and skip %q", c.DockerHost, c.Skip)
	}
}
