package kubelet

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
)

// starter is one way of starting a kubelet.
type starter interface {
	// startup returns what could be read, even with an error.
	startup(h *host.Host, profile distro.Profile) (startup, error)
}

// startup is the flags and files that a kubelet starts with.
type startup struct {
	// program is the word in the unit that runs the kubelet, if there is one.
	program string
	flags   []flagList
	// usual stands in for the flags that are not given.
	usual distro.Kubelet
	// whole marks flags that are the entire command line, which leaves the profile no config file to add.
	whole bool
	// files held the flags, and were read within settling of the process's start.
	files    []string
	settling time.Duration
	// rewritten are the beginnings of the paths that are written anew after the process has started.
	rewritten []string
	// hidden says what part of the flags is out of sight, if any is.
	hidden string
	// mistake will stop the kubelet, but leaves its settings known.
	mistake error
}

// commandLine is a kubelet that has a process to itself.
type commandLine struct{ args []string }

func (c commandLine) startup(_ *host.Host, profile distro.Profile) (startup, error) {
	return startup{flags: []flagList{{args: c.args, exact: true}}, usual: profile.Kubelet, whole: true}, nil
}

// service is a kubelet that is down, or inside a program that takes its flags from a file.
type service struct {
	// last is the kubelet that ran before, if one was seen.
	last *host.Process
}

func (s service) startup(h *host.Host, profile distro.Profile) (startup, error) {
	command, err := systemd.Load(h, profile.Kubelet.Service).Command()
	// OpenShift's unit runs it through a wrapper.
	i := slices.IndexFunc(command, func(word string) bool { return path.Base(word) == program })
	if i < 0 || i == len(command)-1 || slices.ContainsFunc(command[:i], isFlag) {
		if s.last != nil && s.last.Name == program {
			return commandLine{s.last.Args}.startup(h, profile)
		}
		return fromArgsFiles(h, profile.Kubelet)
	}
	list := flagList{source: profile.Kubelet.Service + ".service", args: command[i+1:], exact: true}
	named := newConfiguration()
	_ = named.applyFlags(list) // The resolver reports what is wrong with them.
	lacksConfig, joined := missing(h, named.configFile), !missing(h, named.kubeconfig)
	if lacksConfig {
		// Before a join the unit names a config that is not written yet, and the profile tells what it will hold.
		start, err := fromArgsFiles(h, profile.Kubelet)
		if joined {
			start.mistake = fmt.Errorf("%s is %s, which does not exist", list.name("--config"), named.configFile)
		}
		return start, err
	}
	start := startup{program: command[i], flags: []flagList{list}, usual: profile.Kubelet, whole: true}
	if !joined && (named.bootstrapKubeconfig == "" || missing(h, named.bootstrapKubeconfig)) {
		start.mistake = fmt.Errorf("%s is %s, which does not exist, and there is no bootstrap kubeconfig", list.name("--kubeconfig"), named.kubeconfig)
	}
	return start, err
}

// isFlag spots a command such as `docker run --name kubelet`, whose later words are not the kubelet's.
func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

func missing(h *host.Host, file string) bool {
	if file == "" {
		return false
	}
	_, err := h.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

func fromArgsFiles(h *host.Host, usual distro.Kubelet) (startup, error) {
	// microk8s's wrapper brings the file up to date, and then becomes the process.
	start := startup{usual: usual, files: usual.ArgsFiles, settling: time.Minute}
	for _, path := range usual.ArgsFiles {
		text, err := h.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return start, err
		}
		start.flags = append(start.flags, flagList{source: path, args: parseArgsFile(text, usual.Variables), dedicated: len(usual.Embedders) > 0})
	}
	return start, nil
}
