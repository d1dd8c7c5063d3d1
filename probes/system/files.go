package system

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes"
	"nodevet/probes/words"
)

const (
	reasonProgramMissing probes.Reason = "ProgramMissing"
	reasonReadOnly       probes.Reason = "DirectoryReadOnly"
	reasonNoExec         probes.Reason = "DirectoryNoExec"
)

func (s *Sources) fileProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "host.programs", OS: probes.Linux,
		Reads: "the usual directories of programs, and the PATH",
		Why:   "The installer and the kubelet run other programs, such as mount for every pod's service account token.",
		Run:   s.programs,
	}, {
		ID: "host.appArmor", OS: probes.Linux, Stage: probes.BeforeJoin,
		Reads: "whether the kernel has AppArmor on, and the usual directories of programs",
		Why:   "The runtime loads its default profile with apparmor_parser, which minimal images leave out.",
		Run:   s.appArmor,
	}, {
		ID: probes.KubeletDirectory, OS: probes.Linux,
		Reads: "the host's mount table",
		Why:   "The kubelet must write to its directory, and noexec stops pods from running programs in an emptyDir.",
		Run:   s.directory,
	}}
}

func (s *Sources) programs(ctx context.Context) probes.Result {
	needed, joined := slices.Clone(s.Profile.Programs), s.joined(ctx)
	if len(needed) == 0 {
		return probes.Skipped("%s brings its own programs", s.Profile.Name)
	}
	if !s.Host.HasProgram("sh") {
		return probes.Skipped("this host does not show its programs")
	}
	if version := s.settings(ctx).Version; joined {
		needed = []string{"mount"}
	} else if s.Profile.Verifies && !version.AtLeast(32) {
		needed = append(needed, "conntrack", "ip", "iptables", "nsenter")
	}
	if missing := slices.DeleteFunc(slices.Clone(needed), s.Host.HasProgram); len(missing) > 0 {
		return probes.Failed(reasonProgramMissing, "programs that a node needs are not installed: %s", words.List(missing)).
			WithRemedy("%s", s.advice().Reimage("install "+words.List(missing))).WithFacts(probes.Facts{Items: missing})
	}
	if !joined && !s.Profile.Runtime.Bundled && !s.Host.HasProgram("iptables") && !s.Host.HasProgram("nft") {
		return probes.Warned(reasonProgramMissing, "neither iptables nor nft is installed, and most network plugins run one of them").
			WithRemedy("install iptables").WithFacts(probes.Facts{Items: []string{"iptables"}})
	}
	return probes.Passed("found %s", words.List(needed))
}

func (s *Sources) appArmor(context.Context) probes.Result {
	enabled, _ := s.Host.ReadFile("/sys/module/apparmor/parameters/enabled")
	switch {
	case !strings.HasPrefix(string(enabled), "Y"):
		return probes.Skipped("AppArmor is off")
	case s.Host.HasProgram("apparmor_parser"):
		return probes.Passed("AppArmor is on, and apparmor_parser is installed")
	default:
		return probes.Warned(reasonProgramMissing, "AppArmor is on and apparmor_parser is not installed, so containers run unconfined or not at all").
			WithRemedy("install apparmor")
	}
}

func (s *Sources) directory(ctx context.Context) probes.Result {
	dir := s.settings(ctx).RootDir
	filesystem, err := s.Host.Filesystem(ctx, dir)
	point, facts := words.Shell(filesystem.Point), probes.Facts{Path: dir, Device: filesystem.Device}
	switch {
	case err != nil || filesystem.Point == "":
		return probes.Skipped("the mount that holds %s is not known", dir)
	case filesystem.ReadOnly:
		return probes.Failed(reasonReadOnly, "the kubelet cannot write to %s", dir).
			WithRemedy("if the kernel's log shows no disk errors, %s", s.advice().OrReboot("run `mount -o remount,rw "+point+"`")).WithFacts(facts)
	case filesystem.NoExec:
		return probes.Warned(reasonNoExec, "the filesystem of %s is mounted noexec, so pods cannot run programs from their volumes", dir).
			WithRemedy("%s", s.advice().Either("run `mount -o remount,exec "+point+"`, and take noexec out of its line in /etc/fstab", "take noexec off that mount")).WithFacts(facts)
	default:
		return probes.Passed("%s is on a writable filesystem that allows programs", dir).WithFacts(facts)
	}
}
