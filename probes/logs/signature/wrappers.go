package signature

// quoted is an id, or a name that the API server has validated.
const quoted = `"[^"]*"`

// wrapper is what a component puts before the error of a step that it called. None holds words of a pod's choosing, so
// what follows the last one is the start of the innermost step's own error.
type wrapper struct {
	in Step
	// into is the step that was called, or 0 for the same one.
	into    Step
	pattern string
}

const ociRuntime = `OCI runtime (?:create|start) failed|container create failed`

var wrappers = []wrapper{
	{Sandbox, Network, `failed to setup network for sandbox(?: ` + quoted + `)?` +
		`|\[?failed to set up sandbox container ` + quoted + ` network for pod ` + quoted + `: [nN]etworkPlugin \w+ failed to set up pod ` + quoted + ` network` +
		`|failed to create pod network sandbox \S+\)(?:: error adding pod \S+ to CNI network ` + quoted + `)?`},
	{Sandbox, SandboxProcess, ociRuntime},
	{Container, ContainerProcess, ociRuntime},
	// The kubelet's.
	{Sandbox | Container | Pull | Stop, 0, `rpc error: code = \w+ desc =`},
	{Sandbox, 0, `(?:Failed to (?:create sandbox|create log directory|generate sandbox config)|CreatePodSandbox|Create pod log directory|GeneratePodSandboxConfig) for pod ` + quoted + `(?: failed)?` +
		`|failed to ensure that the pod: \S+ cgroups exist and are correctly applied: failed to create container for \[[\w -]*\] |error making pod data directories`},
	// containerd's.
	{Sandbox, 0, `failed to (?:start|create) sandbox(?: container task)? ` + quoted + `|failed to create (?:volatile )?sandbox root directory ` + quoted +
		`|failed to (?:save sandbox metadata|setup sandbox files|create lease for sandbox name ` + quoted + `|create (?:prepare snapshot dir|temp dir|snapshot))`},
	{Sandbox | Container, 0, `failed to (?:create containerd (?:task|container)|create shim(?: task)?|start shim|resolve runtime path|start containerd task ` + quoted + `)|start failed`},
	// CRI-O's. It passes on runc's log line whole.
	{Sandbox, 0, `(?:error )?creating (?:pod sandbox with name|read-write layer with ID) ` + quoted + `|failed to mount container \S+ in pod sandbox \S+\)`},
	{SandboxProcess | ContainerProcess, 0, `time=` + quoted + ` level=error msg="(?:runc create failed|\w+\.go:\d+)`},
	// Docker's, and its shims'.
	{Sandbox, 0, `failed to (?:start sandbox container|create a sandbox) for pod ` + quoted},
	{Sandbox | Container, 0, `failed to start container ` + quoted + `|Error response from daemon|failed to create task for container`},
	// runc's.
	{SandboxProcess | ContainerProcess, 0, `runc create failed|unable to start container process|error during container init|\w+\.go:\d+` +
		`|(?:starting container process|container init) caused`},
}

func unwrap(step Step, text string) (Step, string) {
	for i := 0; i < len(wrappers); i++ {
		w := wrappers[i]
		if w.in&step == 0 {
			continue
		}
		// runc before 1.0 quoted the inner error.
		if found := compile(`^(?:` + w.pattern + `):? (?:\\*")?`).FindString(text); found != "" {
			text, i = text[len(found):], -1
			if w.into != 0 {
				step = w.into
			}
		}
	}
	return step, text
}
