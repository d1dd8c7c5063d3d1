package custom

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec" //nolint:depguard // Only here is a program started, and only one that the user's config names.
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const hostPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var errNoInterpreter = errors.New("its interpreter is missing")

// command finds the program anew for each run, since it may be installed after the agent has started.
func (p *program) command() (*exec.Cmd, error) {
	root, err := p.host.Path("/")
	if err != nil {
		return nil, err
	}
	own, ownErr := p.findHere()
	interpreter := interpreterOf(own)
	runsHere := ownErr == nil && (interpreter == "" || exists(interpreter))
	if root == "/" || p.place == here || p.place == whereItCan && runsHere {
		if ownErr == nil && !runsHere {
			ownErr = fmt.Errorf("%w: %s", errNoInterpreter, interpreter)
		}
		return &exec.Cmd{Path: own, Args: append([]string{own}, p.args...), SysProcAttr: &syscall.SysProcAttr{}}, ownErr
	}
	cmd := &exec.Cmd{
		Path: p.findOnHost(), Args: append([]string{p.paths[0]}, p.args...), Dir: "/",
		Env: append(os.Environ(), "PATH="+hostPath), SysProcAttr: &syscall.SysProcAttr{Chroot: root},
	}
	if cmd.Path != "" && (p.place == onHost || ownErr != nil) {
		return cmd, nil
	}
	if ownErr != nil {
		return nil, ownErr
	}
	return cmd, p.handOver(cmd, own)
}

// handOver gives the host's shell a name for a script of the pod's, under which the script finds the files beside it.
func (p *program) handOver(cmd *exec.Cmd, script string) error {
	dir, name := filepath.Split(script)
	if !p.host.Shows(p.dirOnHost, dir) {
		p.dirOnHost = p.host.Outside(dir)
	}
	if cmd.Path = filepath.Join(p.dirOnHost, name); p.dirOnHost != "" {
		return nil
	}
	// The host has not mounted it, so only an open directory leads there.
	opened, err := os.Open(dir)
	cmd.Path, cmd.ExtraFiles = "/proc/self/fd/3/"+name, []*os.File{opened}
	return err
}

func (p *program) findHere() (string, error) {
	return exec.LookPath(p.paths[max(0, slices.IndexFunc(p.paths, exists))])
}

func (p *program) findOnHost() string {
	if path := p.paths[0]; strings.HasPrefix(path, "/") {
		return p.host.FirstPresent(path)
	}
	var paths []string
	for dir := range strings.SplitSeq(hostPath, ":") {
		paths = append(paths, dir+"/"+p.paths[0])
	}
	return p.host.FirstPresent(paths...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// interpreterOf reads a script's first line as the kernel does, for which a carriage return is part of the name.
func interpreterOf(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReaderSize(file, 256).ReadSlice('\n')
	command, isScript := strings.CutPrefix(string(line), "#!")
	if fields := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n", r) }); isScript && len(fields) > 0 {
		return fields[0]
	}
	return ""
}

// startGroup starts a program in a process group of its own. killAll must be called once more after it has been waited for.
func startGroup(cmd *exec.Cmd) (killAll func(), err error) {
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	ended, err := children.start(cmd)
	for _, dir := range cmd.ExtraFiles {
		_ = dir.Close()
	}
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	// When memory runs out, the program goes before the agent. Where /proc is read-only it keeps the agent's score.
	_ = os.WriteFile("/proc/"+strconv.Itoa(cmd.Process.Pid)+"/oom_score_adj", []byte("1000"), 0)
	killGroup := sync.OnceFunc(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	return func() {
		if killGroup(); errors.Is(cmd.Process.Kill(), os.ErrProcessDone) {
			ended()
		}
	}, nil
}

func startAdvice(err error) string {
	switch {
	case errors.Is(err, errNoInterpreter) && strings.HasSuffix(err.Error(), "\r"):
		return "save the script with LF line endings, not CRLF"
	case errors.Is(err, errNoInterpreter):
		return "nodevet's image has no shell: to use the host's, set onHost in the check and hostPrograms in the chart"
	case errors.Is(err, syscall.EPERM):
		return "to run under the host's root, nodevet needs the capability SYS_CHROOT: set hostPrograms in the chart"
	case errors.Is(err, fs.ErrPermission):
		return "make the file executable, on a mount that allows it"
	case errors.Is(err, syscall.ENOEXEC):
		return "start the script with a line such as #!/bin/sh, with no byte order mark before it"
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ENOMEM):
		return "the host, or nodevet's own cgroup, is out of PIDs or memory"
	default:
		return "check its path, and the first line and line endings of a script; from a pod, a program of the host's needs onHost"
	}
}
