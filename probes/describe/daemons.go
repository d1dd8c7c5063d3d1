package describe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/description"
	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
	"nodevet/probes/runtimeconfig"
	"nodevet/probes/words"
)

// askTimeout bounds one question to a daemon. A hung one is for the checks to report.
const askTimeout = 3 * time.Second

// run is what is known of a daemon's latest process.
type run struct {
	process *host.Process
	running bool
	started time.Time
	// first holds its settings as they were when it was first seen, and answers what it has said of itself.
	first, answers map[string]string
	variables      map[string]string
	limits         string
}

// follow notes a daemon's process, which is nil while it is down, and returns the latest run. That is nil if none was seen.
func (r *Reader) follow(s *sheet, process *host.Process) *run {
	current := r.runs[s.section]
	if process != nil && (current == nil || !process.Is(current.process)) {
		current = &run{process: process}
		if age, known := r.Host.Age(process); known {
			current.started = time.Now().Add(-age)
		}
		r.runs[s.section] = current
	}
	key := description.Key{Section: description.Start, Name: string(s.section)}
	if current == nil {
		s.aside = append(s.aside, description.Setting{Key: key, Unread: "it is not running"})
		return nil
	}
	current.running = process != nil
	s.setAside(key, fmt.Sprintf("pid %d at %d", current.process.PID, current.process.Born.Milliseconds()), origin{modified: current.started})
	return current
}

// Restarted reports whether a daemon has ended, or the kubelet begun, since the last Read. It costs a few system calls.
func (r *Reader) Restarted() bool {
	last := r.runs[description.Kubelet]
	if now := r.Kubelet.Last().Process; now != nil && (last == nil || !now.Is(last.process)) {
		return true
	}
	for section, daemon := range r.runs {
		if section != description.Kubelet && daemon.running && !r.stillRuns(daemon.process) {
			return true
		}
	}
	return false
}

func (r *Reader) stillRuns(process *host.Process) bool {
	now, _ := r.Host.Process(process.PID)
	return process.Is(now)
}

// find searches the process table only once the known process has gone.
func (r *Reader) find(s *sheet, program string, isIt func(*host.Process) bool) *host.Process {
	if last := r.runs[s.section]; last != nil && r.stillRuns(last.process) {
		return last.process
	}
	found, err := r.Host.FindProcesses(program)
	if !s.ok(err) || len(found) == 0 {
		return nil
	}
	return &found[max(0, slices.IndexFunc(found, func(p host.Process) bool { return isIt(&p) }))]
}

// noteEdits says which settings have changed in the files since the daemon started, and so are not yet in force.
func (daemon *run) noteEdits(s *sheet) {
	if daemon == nil || !daemon.running || s.err != nil {
		return
	}
	now := map[string]string{}
	for name, setting := range s.settings {
		now[name] = setting.Value
	}
	if daemon.first == nil {
		daemon.first = now
	}
	names := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(daemon.first)))
	names = slices.DeleteFunc(names, func(name string) bool { return now[name] == daemon.first[name] })
	if slices.Sort(names); len(names) > 0 {
		s.setPlain(description.Unapplied, strings.Join(slices.Compact(names), ", "), origin{})
	}
}

// ask records what a daemon says of itself. Each process is asked once, since the answer cannot change.
func (daemon *run) ask(s *sheet, names []string, ask func() ([]string, error)) {
	if daemon == nil {
		daemon = &run{}
	}
	if daemon.answers == nil {
		values, err := ask()
		if err != nil {
			for _, name := range names {
				s.setUnread(name, "it does not answer")
			}
			return
		}
		daemon.answers = map[string]string{}
		for i, name := range names {
			daemon.answers[name] = values[i]
		}
	}
	for name, value := range daemon.answers {
		if value != "" {
			s.set(name, value, origin{modified: daemon.started})
		}
	}
}

// setFlags records the flags that a daemon runs with or, before it has been seen, those that its service would give it.
// It returns the config file that they name, if any.
func (r *Reader) setFlags(s *sheet, daemon *run, service string) (config string) {
	var args []string
	var from origin
	if daemon != nil {
		args, from.modified = daemon.process.Args, daemon.started
	} else if command, err := systemd.Load(r.Host, service).Command(); err == nil && len(command) > 0 && !r.Profile.Runtime.Bundled {
		args = command[1:]
	} else {
		s.fail(errors.New("it is not running, and no service gives its flags"))
	}
	eachFlag(args, func(name, value string) {
		if s.add("--"+name, value, from); name == "config" || name == "config-file" || name == "c" {
			config = value
		}
	})
	return config
}

func (r *Reader) runtime(ctx context.Context, s *sheet) {
	program, service := r.Runtime.Program(ctx), r.Runtime.Service(ctx)
	if r.Profile.Runtime.Absence != "" || program == "dockershim" {
		return
	}
	// Docker runs a containerd of its own beside the node's.
	daemon := r.follow(s, r.find(s, program, func(p *host.Process) bool { return !strings.Contains(strings.Join(p.Args, " "), "/docker/") }))
	config := r.setFlags(s, daemon, service)
	switch program {
	case "containerd":
		if kubelet := r.Profile.Kubelet; config == "" && kubelet.RancherConfig != "" { // k3s blanks its containerd's command line.
			config = kubelet.DataDir + "/agent/etc/containerd/config.toml"
		}
		s.containerdConfig(cmp.Or(config, host.ForOS("/etc/containerd/config.toml", `C:\Program Files\containerd\config.toml`)))
	case "crio":
		for _, file := range append([]string{cmp.Or(config, "/etc/crio/crio.conf")}, s.list("/etc/crio/crio.conf.d")...) {
			parsed, from := s.parse(file, parseTOML)
			s.setTree("", parsed, from)
		}
	}
	daemon.noteEdits(s)
	daemon.ask(s, []string{description.Version}, func() ([]string, error) { return r.runtimeVersion(ctx) })
	if daemon != nil {
		s.setLimits(daemon)
	}
	for _, dir := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"} {
		if !r.Profile.Runtime.Bundled && s.setProgram("runc", dir+"/runc") {
			break
		}
	}
}

// setLimits records the limit that every container inherits. The soft one says nothing, since Go raises its own.
func (s *sheet) setLimits(daemon *run) {
	if daemon.limits == "" {
		daemon.limits = s.word(fmt.Sprintf("/proc/%d/limits", daemon.process.PID))
	}
	if _, rest, _ := strings.Cut(daemon.limits, "Max open files"); len(strings.Fields(rest)) > 1 {
		s.setPlain("hard limit on open files", strings.Fields(rest)[1], origin{modified: daemon.started})
	}
}

func (r *Reader) runtimeVersion(ctx context.Context) ([]string, error) {
	return cri.Ask(ctx, r.Runtime, func(ctx context.Context, conn *cri.Connection) ([]string, error) {
		answer, err := conn.Runtime.Version(ctx, &runtimeapi.VersionRequest{})
		return []string{answer.GetRuntimeName() + " " + answer.GetRuntimeVersion()}, err
	})
}

func (s *sheet) containerdConfig(file string) {
	audited, audit := s.host.Audited()
	_ = runtimeconfig.WalkImports(audited, file, runtimeconfig.Release{}, func(file string) (tree, error) { // The sheet keeps the errors.
		parsed, from := s.parse(file, parseTOML)
		s.setTree("", parsed, from)
		return parsed, nil
	})
	s.ok(audit.Take())
	// That name is for the program's version.
	if format, has := s.settings[description.Version]; has {
		s.setPlain("config version", format.Value, origin{format.Source, format.Modified})
		delete(s.settings, description.Version)
	}
}

// setProgram tells builds apart by their size. Running them is forbidden, and hashing them would fill the page cache.
func (s *sheet) setProgram(name, file string) bool {
	info, err := s.host.Stat(file)
	if !s.ok(err) || !info.Mode().IsRegular() {
		return false
	}
	value := "a build of " + strconv.FormatInt(info.Size(), 10) + " bytes"
	if info.Mode()&0o100 == 0 && filepath.Ext(file) != ".exe" {
		value += ", not executable"
	}
	s.setPlain(name, value, origin{path.Dir(file), info.ModTime()})
	return true
}

func (r *Reader) docker(ctx context.Context, s *sheet) {
	if r.runs[s.section] == nil && r.Host.FirstPresent(r.Profile.Docker.Sockets...) == "" {
		return
	}
	daemon := r.follow(s, r.find(s, "dockerd", func(*host.Process) bool { return true }))
	if daemon == nil && r.Runtime.IndependentOfDocker(ctx) {
		return // An idle engine that no pod needs is not worth a doubt.
	}
	usual := host.ForOS("/etc/docker/daemon.json", `C:\ProgramData\docker\config\daemon.json`)
	parsed, from := s.parse(cmp.Or(r.setFlags(s, daemon, "docker"), usual), parseJSON)
	s.setTree("", parsed, from)
	daemon.noteEdits(s)
	daemon.ask(s, []string{description.Version, "edition", "cgroup driver", dockerRoot}, func() ([]string, error) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		engine, err := r.Docker.Engine(ctx)
		return []string{engine.Version, string(engine.Edition), engine.CgroupDriver, engine.RootDir}, err
	})
}

const dockerRoot = "root directory"

// proxies reads the few variables of each daemon that say how it reaches the network. Any other can hold anything.
func (r *Reader) proxies(ctx context.Context, s *sheet) {
	for section, service := range map[description.Section]string{
		description.Kubelet: r.Profile.Kubelet.Service, description.Runtime: r.Runtime.Service(ctx), description.Docker: "docker",
	} {
		daemon := r.runs[section]
		if daemon == nil && section == description.Docker {
			continue
		}
		if daemon == nil {
			daemon = &run{}
		}
		if daemon.running && daemon.variables == nil {
			variables, err := r.Host.Environment(daemon.process)
			if s.ok(err) {
				daemon.variables = networkVariables(variables)
			}
		}
		variables := daemon.variables
		if variables == nil { // k3s blanks its variables, and a daemon that is down has none.
			variables = networkVariables(r.Host.ServiceEnvironment(service))
		}
		for name, value := range variables {
			s.set(name+" of "+string(section), value, origin{modified: daemon.started})
		}
	}
}

// networkVariables returns nil if there is no variable of any kind.
func networkVariables(variables []string) map[string]string {
	values := systemd.Values(variables)
	if len(values) == 0 {
		return nil
	}
	kept := map[string]string{}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		if value := cmp.Or(values[name], values[strings.ToLower(name)]); value != "" {
			items := strings.Split(strings.ReplaceAll(words.WithoutCredentials(value), " ", ""), ",")
			slices.Sort(items)
			kept[name] = strings.Join(items, ",")
		}
	}
	return kept
}
