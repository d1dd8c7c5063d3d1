package pods

import (
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func TestTheSandboxImageIsThatOfTheRunningConfig(t *testing.T) {
	const (
		usual, imported = "/etc/containerd/config.toml", "/etc/containerd/more.toml"
		second          = "version = 2\n[plugins.'io.containerd.grpc.v1.cri']\nsandbox_image = 'pause:2'"
		third           = "version = 3\n[plugins.'io.containerd.cri.v1.images'.pinned_images]\nsandbox = 'pause:3'"
	)
	for name, c := range map[string]struct {
		profile       string
		files, edited hosttest.Files
		want          string
	}{
		"version 2":            {files: hosttest.Files{usual: second}, want: "pause:2"},
		"an import":            {files: hosttest.Files{usual: "version = 3\nimports = ['more.toml']", imported: third}, want: "pause:3"},
		"an edited import":     {files: hosttest.Files{usual: "version = 3\nimports = ['more.toml']"}, edited: hosttest.Files{imported: third}},
		"another containerd's": {profile: "k3s", files: hosttest.Files{usual: second}},
	} {
		f := hosttest.New(t, hosttest.Process(80, time.Hour, "containerd"), c.files)
		f.Write(c.edited)
		env := nodetest.Open(t, f.Host, node.Options{ProfileName: c.profile, CRIEndpoint: "/run/containerd/containerd.sock"})
		if got := checksOf(env).pinnedImage(t.Context()); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
