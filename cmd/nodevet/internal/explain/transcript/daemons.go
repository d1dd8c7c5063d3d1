package transcript

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"nodevet/probes/checks/network"
	"nodevet/probes/checks/pods"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
	"nodevet/probes/logs/signature"
)

const kubelet = "kubelet"

// checkOf names the check that judges each daemon whose log is read.
var checkOf = map[string]health.ID{
	kubelet: health.KubeletHealth, "k3s": health.KubeletHealth, "rke2": health.KubeletHealth,
	"containerd": health.RuntimeHealth, "crio": health.RuntimeHealth, "docker": health.DockerEngine,
}

var (
	journalLine = regexp.MustCompile(`^.{0,80}?\d\d:\d\d:\d\d\S* \S+ ([\w.-]+)(?:\[(\d+)\])?: ?(.*)$`)
	unitName    = regexp.MustCompile(`([\w-]+)\.service\b`)
	// A bundle puts a time before each line.
	bareLine = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\dT\S+ )?((?:([IWEF])\d{4} \d\d:\d\d:\d\d\.\d{6} |time="[^"]+" level=).*)$`)
)

// kubectlSources mark kubectl's own complaints, which look like a kubelet's lines.
var kubectlSources = []string{" memcache.go:", " loader.go:", " request.go:", " warnings.go:", " helpers.go:", " gcp.go:"}

// addDaemonLine takes a line of a daemon's log, as journalctl prints it or as the daemon wrote it.
func (t *Transcript) addDaemonLine(text string) bool {
	// The lines' own times have no year or zone, and their order is all that matters.
	line, program := logs.Line{Time: time.Unix(0, 0)}, ""
	if match := journalLine.FindStringSubmatch(text); match != nil {
		program, line.Run, line.Text = strings.Replace(match[1], "dockerd", "docker", 1), match[2], match[3]
		if unit := unitName.FindStringSubmatch(line.Text); program == "systemd" && unit != nil {
			program, line.Run, line.Manager = unit[1], "", true
		}
	} else if match := bareLine.FindStringSubmatch(text); match != nil && !logs.ContainsAny(text, kubectlSources...) {
		if program, line.Text = kubelet, match[1]; match[2] == "" {
			program = "containerd"
		}
	}
	if checkOf[program] == "" {
		return false
	}
	if t.daemons == nil {
		t.daemons = map[string][]logs.Line{}
	}
	t.daemons[program], t.found = append(t.daemons[program], line), t.found+1
	if failure, found := pods.FailureIn(line.Text); found {
		t.addFailure(failure)
	} else if record := logs.Parse(line.Text); !line.Manager && record.Level >= logs.Warning {
		t.addMessage(line.Text)
	}
	return true
}

// addFailure makes of a logged error the Event that the kubelet sends along with it.
func (t *Transcript) addFailure(failure pods.Failure) {
	e := &event{kind: "Pod", name: failure.Pod, warns: true, reason: "Failed", message: failure.Err, span: unknownAge, count: 1}
	if namespace, name, qualified := strings.Cut(failure.Pod, "/"); qualified {
		e.namespace, e.name = namespace, name
	}
	switch failure.Step {
	case signature.Sandbox:
		e.reason = "FailedCreatePodSandBox"
	case signature.Mount, signature.TokenMount:
		e.reason, t.open = "FailedMount", e
	case signature.Stop:
		e.reason = "FailedKillPod"
	case signature.Pull:
		e.message = `Failed to pull image "` + strings.Join(quotedImage.FindStringSubmatch(e.message + ` image ""`)[1:], "") + `": ` + e.message
	}
	if isName(e.name) {
		t.fileEvent(e)
	}
}

// logFindings are what the agent's checks would have found in the daemons' logs.
func (t *Transcript) logFindings() (results []health.Result) {
	for _, program := range slices.Sorted(maps.Keys(t.daemons)) {
		lines := t.daemons[program]
		if said := lastwords.In(lines, program); said.Quote != "" {
			results = append(results, failedDaemon(program, said))
		} else if contact, failed := network.ContactIn(lines); failed {
			results = append(results, contact)
		}
	}
	return health.RenderAll(results)
}

func failedDaemon(program string, said lastwords.Words) health.Result {
	known, _ := lastwords.Recognise(said, "systemctl restart "+program, func(string) string { return "its command line" })
	result, quote := health.Failed("DaemonFailed", "%s has failed", program), health.Quote{Speaker: health.LastWords, Text: said.Quote}
	otherwise := "fix what that names, then restart it"
	if said.Speaker == lastwords.Systemd {
		quote.Speaker, otherwise = health.ServiceManager, "run `nodevet check` on that node, which looks at the daemon's program and its settings"
	}
	result.ID = checkOf[program]
	return result.Because("%s", known.Cause).Quoting(quote).WithRemedy("%s", cmp.Or(known.Remedy, otherwise))
}
