package cri

import "testing"

func TestContainerdsDriverIsThatOfItsDefaultRuntime(t *testing.T) {
	config := func(runtime string) string {
		return `{"containerd": {"defaultRuntimeName": "a", "runtimes": {"a": ` + runtime + `, "b": {"options": {"SystemdCgroup": true}}}}}`
	}
	for text, want := range map[string]string{
		config(`{"runtimeType": "io.containerd.runc.v2", "options": {"SystemdCgroup": true}}`): Systemd,
		config(`{"runtimeType": "io.containerd.runc.v2", "options": null}`):                    Cgroupfs,
		config(`{"runtimeType": "io.containerd.kata.v2"}`):                                     "",
		"": "",
	} {
		if got, _ := containerdDriver(text); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
