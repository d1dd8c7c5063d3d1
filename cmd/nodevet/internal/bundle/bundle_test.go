package bundle

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func roundTrip(t *testing.T, b *Bundle) (*Bundle, error) {
	t.Helper()
	var packed bytes.Buffer
	if err := b.Write(&packed); err != nil {
		t.Fatal(err)
	}
	return Read(&packed)
}

func TestTheLargestFilesGoOnceTheBundleIsFull(t *testing.T) {
	got, err := roundTrip(t, &Bundle{
		Summary: "w1 is healthy.", Missing: map[string]string{"history": "no agent: none answers"},
		Files: map[string]string{"logs/a": strings.Repeat("a", MaxSize/2), "logs/b": strings.Repeat("b", MaxSize/2+1), "small": "c"},
	})
	if err != nil {
		t.Fatal(err)
	}
	if names := slices.Sorted(maps.Keys(got.Files)); !slices.Equal(names, []string{"logs/a", "small"}) || got.Summary != "w1 is healthy." {
		t.Errorf("it has %q and the summary %q", names, got.Summary)
	}
	if !strings.Contains(got.Missing["logs/b"], "larger than") || got.Missing["history"] != "no agent: none answers" {
		t.Errorf("it lists as missing %q", got.Missing)
	}
}

func TestANodeCannotNameAFileOutsideTheBundle(t *testing.T) {
	for _, name := range []string{"../x", "/etc/x", `..\x`} {
		if _, err := roundTrip(t, &Bundle{Summary: "s", Files: map[string]string{name: "x"}}); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestTheAgentsFlagsArePassedOnExpanded(t *testing.T) {
	pod := &corev1.Pod{Status: corev1.PodStatus{HostIP: "10.0.0.7"}}
	got := argumentsFor(pod, corev1.Container{
		Args: []string{"agent", "--listen=$(NODE_IP):1", "--host-root=/host"},
		Env:  []corev1.EnvVar{{Name: "NODE_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}}},
	})
	if want := []string{AgentCommand, "--listen=10.0.0.7:1", "--host-root=/host"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzArchive(f *testing.F) {
	var packed bytes.Buffer
	_ = (&Bundle{Summary: "s", Files: map[string]string{"logs/a": "b"}, Missing: map[string]string{"c": "d"}}).Write(&packed)
	unpacked, _ := gzip.NewReader(&packed)
	seed, _ := io.ReadAll(unpacked)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, archive []byte) {
		var sent bytes.Buffer
		stored, _ := gzip.NewWriterLevel(&sent, gzip.NoCompression)
		_, _ = stored.Write(archive)
		_ = stored.Close()
		b, err := Read(&sent)
		if err != nil {
			return
		}
		for name := range b.Files {
			if !filepath.IsLocal(name) {
				t.Errorf("it holds %q", name)
			}
		}
	})
}
