package kubelet

import (
	"os"
	"path"
	"strings"

	"nodevet/probes/host"
)

// unitArgs returns the command line in the service's unit, less any word whose variable has no known value.
func (r resolver) unitArgs() []string {
	commands := r.host.UnitSettings(r.profile.Kubelet.Service, "ExecStart")
	if len(commands) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, variable := range r.host.UnitEnvironment(r.profile.Kubelet.Service) {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	var args []string
	for _, word := range host.Words(commands[0]) {
		// systemd splits $NAME into words, and keeps ${NAME} whole.
		if name, found := strings.CutPrefix(word, "$"); found && !strings.HasPrefix(name, "{") {
			args = append(args, host.Words(values[name])...)
			continue
		}
		known := true
		word = os.Expand(word, func(name string) string {
			known = known && values[name] != ""
			return values[name]
		})
		if known {
			args = append(args, word)
		}
	}
	return args
}

// unitFlags finds the flags of a kubelet that is not running, where its unit spells them out.
func (r resolver) unitFlags() []flagList {
	args := r.unitArgs()
	if len(args) < 2 || path.Base(args[0]) != program {
		return nil
	}
	list, c := flagList{source: r.profile.Kubelet.Service + ".service", args: args[1:]}, newConfiguration()
	// Before a join the unit names a config that is not written yet.
	if c.applyFlags(list) != nil || c.configFile != "" && !r.host.Exists(c.configFile) {
		return nil
	}
	return []flagList{list}
}

// LearnInstalledVersion takes the version of the Debian package, which is all there is to go by before a join.
func (f *Finder) LearnInstalledVersion() {
	if f.resolver.profile.Runtime.Bundled {
		return
	}
	status, _ := f.resolver.host.ReadFile("/var/lib/dpkg/status")
	_, rest, _ := strings.Cut("\n"+string(status), "\nPackage: "+program+"\n")
	entry, _, _ := strings.Cut(rest, "\n\n")
	if _, rest, found := strings.Cut(entry, "\nVersion: "); found && strings.Contains(entry, " ok installed") {
		version, _, _ := strings.Cut(rest, "\n")
		f.LearnVersion(version)
	}
}
