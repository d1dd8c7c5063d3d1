package kubelet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/distro/launcher"
	"nodevet/probes/distro/snap"
	"nodevet/probes/host"
	"nodevet/probes/kubelet/schema"
)

// NextStart is the kubelet as it will start next: from its unit, its files and the program on disk, and not as it runs.
type NextStart struct {
	Settings Settings
	// Joined is false on a host that has no kubelet to start yet.
	Joined bool
	// Proven marks the very settings and version on which the running kubelet started.
	Proven bool
	// Program is the file that holds it, which is empty when that cannot be told.
	Program string
	// Needs are the files that it cannot start without, and Inputs those that configure it.
	Needs, Inputs []string
	// Obstacles are what will stop it, or keep it from running pods.
	Obstacles []Obstacle
	// Ignored lists the keys in its files that it does not know.
	Ignored []string
	// Err says what could not be read, so that there may be more obstacles.
	Err error
}

// Obstacle is one reason why the kubelet will not start.
type Obstacle struct {
	Err error
	// Remedy is empty where the setting that Err names is to be corrected.
	Remedy string
	// Mended marks one that the distribution's own upgrade removes.
	Mended bool
}

// NextStart reads the kubelet's next start. A known target stands in for the version on disk, as after an upgrade.
func (f *Finder) NextStart(ctx context.Context, target Version) NextStart {
	now := f.Look(ctx)
	r := f.resolver
	r.process, r.last, r.override, r.next = nil, cmp.Or(now.Process, now.owner), "", true
	// The program is in the unit, and which flags that has does not depend on the version.
	start, _ := r.starter().startup(r.host, r.profile)
	next := NextStart{Program: r.programOf(start)}
	running := r.runningVersion(now.Process, *f.version.Load())
	replaced := now.Process != nil && r.host.Replaced(now.Process, next.Program)
	if !running.Known() && !replaced {
		running = VersionOf(r.host, next.Program)
	}
	if r.version = target; !target.Known() && (replaced || now.Process == nil) {
		r.version = cmp.Or(VersionOf(r.host, next.Program), r.installedVersion())
	}
	r.version = cmp.Or(r.version, running)

	found := r.resolve()
	next.Settings, next.Inputs = found.settings, slices.Concat(found.files, found.start.files)
	next.Joined = now.Process != nil || r.host.FirstPresent(found.settings.Kubeconfig, found.settings.bootstrapKubeconfig) != ""
	if next.Ignored = found.config.given.Ignored(cmp.Or(r.version.Minor, schema.Newest)); r.asMistake(found.err) == nil {
		next.Err = found.err
	}
	accepted := r.accepted(now.Process, found, running)
	next.Proven = accepted.all && !replaced && r.version.Minor == running.Minor && found.err == nil && found.start.mistake == nil
	// A kubelet that has lasted on these very settings knows better than nodevet what is valid.
	if found.broken != nil && !next.Proven {
		next.Obstacles = append(next.Obstacles, Obstacle{Err: found.broken})
	}
	if found.err == nil {
		next.Obstacles = append(next.Obstacles, r.refusals(found, accepted)...)
		r.meetHost(found.config, &next)
	}
	return next
}

// programOf returns the file that will run the kubelet.
func (r resolver) programOf(start startup) string {
	if file := r.host.FindProgram(start.program); start.program != "" && r.host.Exists(file) {
		return file
	}
	if _, launches := launcher.Named(r.profile.Name); launches {
		return r.host.FindProgram(r.profile.Name)
	}
	if r.last != nil {
		if file := r.host.Executable(r.last); file != "" && r.host.Exists(file) {
			return file
		}
	}
	return ""
}

// runningVersion prefers what the Node reports to a search of the program.
func (r resolver) runningVersion(process *host.Process, reported Version) Version {
	if reported.Known() || process == nil {
		return reported
	}
	return cmp.Or(VersionOf(r.host, host.ExecutableOf(process)), r.installedVersion())
}

// VersionOf reads the version of Kubernetes out of a program. One that embeds others, as k3s does, repeats its own most.
func VersionOf(h *host.Host, program string) (version Version) {
	stamps, _ := h.ProgramVersions(program)
	counts := map[Version]int{}
	for _, stamp := range stamps {
		const oldest = 15 // containerd, runc and the CNI plugins have not got that far.
		if parsed, _ := ParseVersion(stamp); strings.HasPrefix(stamp, "v") && parsed.Minor >= oldest {
			if counts[parsed]++; counts[parsed] > counts[version] {
				version = parsed
			}
		}
	}
	return version
}

// acceptance is what the running kubelet proves about the settings of the next one.
type acceptance struct {
	// all marks settings that are the very ones that it started on, and flags are those on its command line.
	all   bool
	flags []string
	// alarms are what the tables hold against the settings in its version.
	alarms []schema.Mistake
}

func (r resolver) accepted(process *host.Process, found resolution, running Version) (proof acceptance) {
	if r.process = process; process == nil || r.justStarted() {
		return proof
	}
	proof.all = r.newerFile(found.start, found.files) == ""
	if found.start.whole {
		proof.all = proof.all && slices.Equal(found.start.flags[0].args, process.Args)
	}
	for _, arg := range process.Args {
		name, _, _ := strings.Cut(arg, "=")
		proof.flags = append(proof.flags, name)
	}
	proof.alarms = found.config.given.Mistakes(running.Minor)
	return proof
}

// refusals returns the settings that the kubelet's version refuses.
func (r resolver) refusals(found resolution, proof acceptance) (obstacles []Obstacle) {
	for _, mistake := range r.mistakes(found.config, r.version) {
		wrongly := slices.ContainsFunc(proof.alarms, func(alarm schema.Mistake) bool { return alarm.Subject == mistake.Subject })
		if wrongly && (proof.all || mistake.Unheard && slices.Contains(proof.flags, mistake.Subject)) {
			continue
		}
		obstacle := Obstacle{Err: mistake}
		if mistake.Subject == "--pod-infra-container-image" && r.version.Minor == 35 && r.inKubeadmFlags(mistake.Subject) {
			obstacle.Remedy, obstacle.Mended = "run `kubeadm upgrade node`, which removes it, before you install the new kubelet", true
		}
		obstacles = append(obstacles, obstacle)
	}
	return obstacles
}

func (r resolver) inKubeadmFlags(flag string) bool {
	var holders []string
	for _, file := range r.profile.Kubelet.ArgsFiles {
		if strings.Contains(strings.Join(r.host.ConfigLines(file), " "), flag) {
			holders = append(holders, file)
		}
	}
	return slices.Equal(holders, []string{"/var/lib/kubelet/kubeadm-flags.env"})
}

// mistakes leaves out those in the files that the distribution writes anew, or mends, at each start.
func (r resolver) mistakes(c *configuration, version Version) []schema.Mistake {
	return slices.DeleteFunc(c.given.Mistakes(version.Minor), func(m schema.Mistake) bool {
		// OpenShift's kubelet passes over the gates that it does not know.
		return r.generated(m.Source) || r.profile.Name == "openshift" && strings.HasPrefix(m.Subject, "featureGates") ||
			r.profile.Name == distro.MicroK8s && snap.Sanitises(r.host, m.Subject)
	})
}

func (r resolver) generated(file string) bool {
	dir := r.profile.Kubelet.DataDir
	switch {
	case dir == "":
		return false
	case host.Under(file, r.profile.Kubelet.ConfigDir) && r.profile.Kubelet.ConfigDir != "":
		return strings.Contains(file, "/00-"+r.profile.Name) || strings.Contains(file, "-cli-config")
	default:
		return host.Under(file, dir) || host.Under(file, "/run/"+r.profile.Name)
	}
}
