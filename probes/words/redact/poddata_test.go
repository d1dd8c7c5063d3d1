package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

const runc = "failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: "

// In each wording, %[1] is a pod's data. The second string is what must be left of the daemon's own words.
var wordings = [][2]string{
	{runc + `error during container init: environment variable value can't contain null(\x00): %[2]q: unknown`, "can't contain null"},
	{runc + "exec: %[1]q: stat %[1]s: no such file or directory: unknown", "exec: xxxxx: no such file or directory"},
	{runc + "exec: %[1]q: executable file not found in $PATH: unknown", "executable file not found in $PATH"},
	{`Error response from daemon: OCI runtime create failed: container_linux.go:349: starting container process caused "exec: %[1]s: permission denied"`, "permission denied"},
	{"Error response from daemon: invalid environment variable: =%[1]s", "invalid environment variable"},
	{"container init caused: invalid environment '%[2]s'", "invalid environment"},
	{"container create failed: executable file `%[1]s` not found in $PATH: No such file or directory", "No such file"},
	{"container create failed: putenv `%[2]s`: Invalid argument", "Invalid argument"},
	{"hcs::System::CreateProcess: app.exe %[1]s 4f2a: The system cannot find the file specified.: unknown", "cannot find the file"},
	{`container 4f2a encountered an error during hcsshim::System::CreateProcess: failure in a Windows system call: Der Pfad fehlt. (0x3) extra info: {"User":"a","Environment":{"A":%[1]q}}`, "Der Pfad fehlt. (0x3)"},
	{`Calling POST /containers/create form data: {"Hostname":"","Env":[%[2]q]}`, "/containers/create"},
	{"container &Container{Name:c,Image:app,Command:[],Args:[%[1]s],Env:[]EnvVar{EnvVar{Name:A,Value:%[1]s,},},} start failed", "Image:app"},
	{`Exec lifecycle hook ([sh -c %[1]s]) for Container "c" failed - error: command 'sh' exited with 1: %[1]s, message: %[1]q`, "lifecycle hook"},
	{`"Failed to execute PostStartHook" err="command 'sh -c %[1]s' exited with 1: %[1]s"`, "PostStartHook"},
	{`"Probe failed" probeType="Readiness" pod="a/b" probeResult="failure" output=%[1]q`, `a/b`},
	{`Liveness probe for "b_a(1):c" failed (failure): %[1]s`, "b_a(1):c"},
	{`"ExecSync cmd from runtime service failed" err="timeout 1s exceeded" cmd=["sh",%[1]q]`, "timeout 1s exceeded"},
	{"CreateContainerConfigError: error SubPath `%[1]s` must not be an absolute path", "absolute path"},
	// No runtime says these.
	{`failed to start container "c": the launcher refused %[1]q on this host`, `container "c": the launcher refused`},
	{"OCI runtime create failed: cannot pass '%[1]s' to the guest", "cannot pass"},
	{`guest agent: bad entry %[2]q`, "bad entry"},
}

// layers are what a daemon and its logger do to an error on its way to the log.
var layers = []func(string) string{
	func(s string) string {
		return `failed to "StartContainer" for "c" with RunContainerError: ` + strconv.Quote(s)
	},
	func(s string) string {
		return `E0102 03:04:05.000006 7 pod_workers.go:1] "Error syncing pod" err=` + strconv.Quote(s) + ` pod="a/b"`
	},
	func(s string) string {
		return `time="2026-01-02T03:04:05Z" level=error msg="StartContainer failed" error=` + strconv.Quote(s)
	},
	func(s string) string {
		encoded, _ := json.Marshal(map[string]string{"err": s, "msg": "Error syncing pod"})
		return string(encoded)
	},
}

func TestAPodsDataIsDroppedHoweverItIsEscapedOrCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"LEAK", "LEAK", " ", "\n", "\r\n", `"`, `\`, `\"`, "'", "`", "\x00", "\xff", ": ", `": unknown`, "}", "]", "é", "=", "/"}
	for _, wording := range wordings {
		if got := Log(fmt.Sprintf(wording[0]+"%.0[2]s", "LEAK", "DB=LEAK")); strings.Contains(got, "LEAK") || !strings.Contains(got, wording[1]) || Log(got) != got {
			t.Errorf("want %q and no data, once and for all, in %q", wording[1], got)
		}
		for range 60 {
			parts := []string{"LEAK"}
			for range random.IntN(8) {
				parts = append(parts, pieces[random.IntN(len(pieces))])
			}
			value := strings.Join(parts, "")
			text := fmt.Sprintf(wording[0]+"%.0[2]s", value+"LEAK", "DB="+value+"LEAK")
			for range random.IntN(4) {
				text = layers[random.IntN(len(layers))](text)
			}
			for _, cut := range []string{text, text[:random.IntN(len(text))]} {
				if got := Log(cut); strings.Contains(got, "LEA") {
					t.Fatalf("%s\nbecame\n%s", cut, got)
				}
			}
		}
	}
}

func TestANodesOwnErrorsAreKeptWhole(t *testing.T) {
	for _, text := range []string{
		`failed to create shim task: OCI runtime create failed: unable to retrieve OCI runtime error (open /run/log.json: no such file or directory): exec: "runc": executable file not found in $PATH`,
		`failed to start shim: failed to resolve runtime path: runtime "io.containerd.runc.v2" binary not installed "containerd-shim-runc-v2": file does not exist`,
		runc + `error during container init: error mounting "proc" to rootfs at "/proc": operation not permitted`,
		runc + "error during container init: error running hook #0: exit status 1, stdout: , stderr: nvidia-container-cli: initialization error: driver not loaded",
		`Error response from daemon: Get "https://registry.k8s.io/v2/?a=b": dial tcp: lookup registry.k8s.io: no such host`,
		`failed to setup network for sandbox "4f2a": plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory`,
		`failed to start sandbox container for pod "web": Error response from daemon: hcsshim::CreateComputeSystem 4f2a: The container operating system does not match the host operating system.`,
		`mount failed: exec: "mount": executable file not found in $PATH Mounting command: mount Mounting arguments: -t tmpfs tmpfs /var/lib/kubelet Output: `,
		`misconfiguration: kubelet cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"`,
		`strict decoding error: unknown field "maxPod"`, "Failed to load environment files: No such file or directory",
		`E0102 03:04:05.000006 7 run.go:72] "command failed" err="failed to parse kubelet flag: unknown flag: --network-plugin"`,
	} {
		if got := Log(text); got != text {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
	}
}

func TestAQuotedVariableIsMaskedInAnyText(t *testing.T) {
	for _, text := range []string{`environment variable value can't contain null(\x00): "DB=LEAK \"LEAK\x00": unknown`, `extra info: {"Environment":{"A":"LEAK}LEAK"}}`} {
		encoded, _ := json.Marshal(text)
		if got := Text(string(encoded)); !json.Valid([]byte(got)) || strings.Contains(got+Text(text), "LEAK") {
			t.Errorf("%s became %s", encoded, got)
		}
	}
}
