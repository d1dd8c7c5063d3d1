package schema

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func given(file, flags string) *Given {
	g := &Given{}
	g.AddFile("config.yaml", []byte("{"+file+"}"))
	g.AddFlags(strings.Fields(flags), true, func(flag string) string { return flag })
	return g
}

func TestWhatAKubeletRefuses(t *testing.T) {
	for _, c := range []struct {
		minor             uint
		file, flags, want string
	}{
		{30, `"maxPods": 110, "syncFrequency": "0s", "port": 0`, "-v=2 --v 2 --node_ip 10.0.0.1 --fail-swap-on", ""},
		{23, "", "--network-plugin=cni", ""},
		{24, "", "--network-plugin=cni", "--network-plugin was removed in 1.24"},
		{0, "", "--network-plugin=cni", ""},
		{30, "", "--max-pod=3", "did you mean --max-pods?"},
		{Newest + 1, "", "--max-pod=3", ""},
		{30, "", "--max-pods=many", "must be given a whole number"},
		{0, `"maxPods": "110"`, "--max-pods=110", "config.yaml: maxPods must hold a whole number"},
		{30, `"port": 70000`, "", "must be from 1 to 65535"},
		{30, `"port": 70000`, "--port=10250", ""},
		{30, `"cpuManagerPolicy": "Static"`, "", "must be none or static"},
		{28, `"featureGates": {"APIListChunking": false}`, "", ""},
		{29, `"featureGates": {"APIListChunking": false}`, "", "is locked to true in 1.29"},
		{33, "", "--feature-gates=APIListChunking=true", "was removed by 1.33"},
		{30, "", "--feature-gates=APIResponseCompression=yes", "--feature-gates must be given"},
		{30, `"maxParallelImagePulls": 3, "serializeImagePulls": true`, "", "serializeImagePulls must be false"},
		{30, "", "--node-labels=node.kubernetes.io/pool=a,team=b", ""},
		{30, "", "--node-labels=node-role.kubernetes.io/worker= --node-labels=team=b", "may not give its own Node"},
	} {
		var all []error
		for _, mistake := range given(c.file, c.flags).Mistakes(c.minor) {
			all = append(all, mistake)
		}
		if got := errors.Join(all...); (got == nil) != (c.want == "") || got != nil && !strings.Contains(got.Error(), c.want) {
			t.Errorf("1.%d with %s %s: got %v, want %q", c.minor, c.file, c.flags, got, c.want)
		}
	}
}

func TestALaterFileReplacesAndANullRemoves(t *testing.T) {
	g := given(`"cgroupDriver": "cgroupfs", "port": 70000, "maxPod": 1`, "")
	g.AddFile("10.conf", []byte(`{"cgroupDriver": "systemd", "port": null}`))
	if text, source := g.Text("cgroupDriver"); text != "systemd" || source != "10.conf" || len(g.Mistakes(30)) > 0 || !slices.Equal(g.Ignored(30), []string{"maxPod"}) {
		t.Errorf("got %s from %s, with the mistakes %v, ignoring %v", text, source, g.Mistakes(30), g.Ignored(30))
	}
}
