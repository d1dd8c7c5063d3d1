package launcher

import (
	"strings"

	"nodevet/probes/host"
)

// readK0s reads the command line alone: k0s.yaml describes the cluster, and reaches the kubelet as its config file.
func readK0s(_ *host.Host, _ Program, started invocation) (Launch, error) {
	given := parseArgs(started.args, started.source,
		[]string{"data-dir", "kubelet-root-dir", "kubelet-extra-args", "cri-socket"}, []string{"enable-worker", "single"})
	launch := Launch{DataDir: given.last("data-dir").value}
	if started.args != nil && started.server && !given.on("enable-worker") && !given.on("single") {
		launch.Absence = "this k0s controller runs no kubelet, since it has neither --enable-worker nor --single"
	}
	launch.Own = given.last("kubelet-root-dir").passOn(launch.Own, "root-dir")
	socket := given.last("cri-socket")
	if endpoint, remote := strings.CutPrefix(socket.value, "remote:"); remote {
		launch.Own = append(launch.Own, Flag{"container-runtime-endpoint", endpoint, socket.source})
	}
	// k0s keeps them in a map, so of two with one name only the later is passed on.
	extra, index := given.last("kubelet-extra-args"), map[string]int{}
	for text := range strings.FieldsSeq(extra.value) {
		flag := splitFlag(text, extra.source)
		if i, repeated := index[flag.Name]; repeated {
			launch.Extra[i] = flag
			continue
		}
		index[flag.Name] = len(launch.Extra)
		launch.Extra = append(launch.Extra, flag)
	}
	return launch, nil
}
