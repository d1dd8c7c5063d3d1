package system

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonProgramMissing health.Reason = "ProgramMissing"
	reasonReadOnly       health.Reason = "DirectoryReadOnly"
	reasonNoExec         health.Reason = "DirectoryNoExec"
)

// Programs is the check host.programs.
func Programs(env *node.Env) health.Check {
	return health.Check{
		ID: "host.programs", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsPods(reasonProgramMissing, "executable file not found")},
		Reads:    "the usual directories of programs, and the PATH",
		Why:      "The installer and the kubelet run other programs, such as mount for every pod's service account token.",
		Run:      checks{env}.programs,
	}
}

// AppArmor is the check host.appArmor.
func AppArmor(env *node.Env) health.Check {
	return health.Check{
		ID: "host.appArmor", Area: health.Precondition, OS: health.Linux, Stage: health.BeforeJoin, ForPods: true,
		Reads: "whether the kernel has AppArmor on, and the usual directories of programs",
		Why:   "The runtime loads its default profile with apparmor_parser, which minimal images leave out.",
		Run:   checks{env}.appArmor,
	}
}

// KubeletDirectory is the check kubelet.directory.
func KubeletDirectory(env *node.Env) health.Check {
	return health.Check{
		ID: health.KubeletDirectory, Area: health.Precondition, OS: health.Linux, ForPods: true,
		Reads: "the host's mount table",
		Why:   "The kubelet must write to its directory, and noexec stops pods from running programs in an emptyDir.",
		Run:   checks{env}.directory,
	}
}

func (s checks) programs(ctx context.Context) health.Result {
	needed, joined := slices.Clone(s.Profile.Programs), s.joined(ctx)
	if len(needed) == 0 {
		return health.Skipped("%s brings its own programs", s.Profile.Name)
	}
	if !s.Host.HasProgram("sh") {
		return health.Skipped("this host does not show its programs")
	}
	if version := s.settings(ctx).Version; joined {
		needed = []string{"mount"}
	} else if s.Profile.Verifies && !version.AtLeast(32) {
		needed = append(needed, "conntrack", "ip", "iptables", "nsenter")
	}
	if missing := slices.DeleteFunc(slices.Clone(needed), s.Host.HasProgram); len(missing) > 0 {
		return health.Failed(reasonProgramMissing, "programs that a node needs are not installed: %s", words.List(missing)).
			WithRemedy("%s", s.Advice().Reimage("install "+words.List(missing))).WithFacts(health.Facts{Items: missing})
	}
	if !joined && !s.Profile.Runtime.Bundled && !s.Host.HasProgram("iptables") && !s.Host.HasProgram("nft") {
		return health.Warned(reasonProgramMissing, "neither iptables nor nft is installed, and most network plugins run one of them").
			WithRemedy("install iptables").WithFacts(health.Facts{Items: []string{"iptables"}})
	}
	return health.Passed("found %s", words.List(needed))
}

func (s checks) appArmor(context.Context) health.Result {
	enabled, _ := s.Host.ReadFile("/sys/module/apparmor/parameters/enabled")
	switch {
	case !strings.HasPrefix(string(enabled), "Y"):
		return health.Skipped("AppArmor is off")
	case s.Host.HasProgram("apparmor_parser"):
		return health.Passed("AppArmor is on, and apparmor_parser is installed")
	default:
		return health.Warned(reasonProgramMissing, "AppArmor is on and apparmor_parser is not installed, so containers run unconfined or not at all").
			WithRemedy("install apparmor")
	}
}

func (s checks) directory(ctx context.Context) health.Result {
	dir := s.settings(ctx).RootDir
	filesystem, err := s.Host.Filesystem(ctx, dir)
	point, facts := words.Shell(filesystem.Point), health.Facts{Path: dir, Device: filesystem.Device}
	switch {
	case err != nil || filesystem.Point == "":
		return health.Skipped("the mount that holds %s is not known", dir)
	case filesystem.ReadOnly:
		return health.Failed(reasonReadOnly, "the kubelet cannot write to %s", dir).
			WithRemedy("if the kernel's log shows no disk errors, %s", s.Advice().OrReboot("run `mount -o remount,rw "+point+"`")).WithFacts(facts)
	case filesystem.NoExec:
		return health.Warned(reasonNoExec, "the filesystem of %s is mounted noexec, so pods cannot run programs from their volumes", dir).
			WithRemedy("%s", s.Advice().Either("run `mount -o remount,exec "+point+"`, and take noexec out of its line in /etc/fstab", "take noexec off that mount")).WithFacts(facts)
	default:
		return health.Passed("%s is on a writable filesystem that allows programs", dir).WithFacts(facts)
	}
}
