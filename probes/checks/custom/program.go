package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/textfile"
	"nodevet/probes/words"
	"nodevet/probes/words/redact"
)

const (
	// Of each stream keptOutput is kept, and a program that writes more than mostOutput is killed.
	keptOutput, mostOutput = 4 << 10, 1 << 20
	// lingering is how long a program's output may stay open after it has exited, held by something that it started.
	lingering = 500 * time.Millisecond
)

var (
	errTimedOut = errors.New("timed out")
	errFlooded  = errors.New("flooded")
)

// ProgramSpec runs a program. Exit status 0 passes, 1 fails, and anything else is unknown.
type ProgramSpec struct {
	Command []string `json:"command"`
	// OnHost runs it under the host's root, with the host's shell and programs.
	OnHost bool `json:"onHost"`
}

// pool bounds how many programs run at once.
type pool struct{ slots chan struct{} }

func newPool(size int) *pool { return &pool{make(chan struct{}, max(1, size))} }

// place is whose files a program runs among.
type place int

const (
	here place = iota
	onHost
	// whereItCan is here, unless the program or its interpreter is only on the host.
	whereItCan
)

type program struct {
	host *host.Host
	// paths are where it may be. The first is what the user wrote.
	paths   []string
	args    []string
	place   place
	timeout time.Duration
	pool    *pool
	// longest is how much of its output a message holds.
	longest int
	// dirOnHost is where the host last showed the directory that holds it in the pod.
	dirOnHost string //nolint:unused,nolintlint // Only on Linux has a pod a root of its own.
}

func (b *builder) ownProgram(p *health.Check, spec *ProgramSpec, timeout time.Duration) error {
	if len(spec.Command) == 0 || spec.Command[0] == "" {
		return errors.New("program.command must list the program and its arguments")
	}
	path := spec.Command[0]
	if osOf(path) == "" && strings.ContainsAny(path, `/\`) {
		path, _ = filepath.Abs(filepath.Join(b.Dir, path))
	}
	run := &program{host: b.Host, paths: []string{path}, args: spec.Command[1:], timeout: timeout, pool: b.own, longest: 512}
	if spec.OnHost {
		run.place = onHost
	}
	p.OS = cmp.Or(p.OS, osOf(spec.Command[0]))
	b.runs(p, run)
	return nil
}

// runs makes the check, which is the next to be added, that of a program. Its arguments may be secrets, and are never shown.
func (b *builder) runs(p *health.Check, run *program) {
	p.Reads, p.Run, p.Timeout = "the exit status and output of "+run.paths[0], run.check, run.timeout+slack
	b.pools[run.pool] = append(b.pools[run.pool], len(b.all))
}

func (p *program) check(ctx context.Context) health.Result {
	select {
	case p.pool.slots <- struct{}{}:
	case <-ctx.Done():
		return health.Result{} // The runner says that the check timed out.
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := bounded.WithTimeout(ctx, p.timeout, errTimedOut)
	defer cancel()
	// A program that is stuck in the kernel outlives its killing, and must not keep its turn.
	context.AfterFunc(ctx, func() { <-p.pool.slots })

	name, flood := p.paths[0], func() { stop(errFlooded) }
	stdout, stderr := &capture{flood: flood}, &capture{flood: flood}
	exit, err := p.execute(ctx, stdout, stderr)
	said := p.quote(stdout)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errFlooded):
		return health.Undecided("ProgramFlooded", "%s wrote more than %s, and was killed", name, words.Bytes(mostOutput)).
			WithRemedy("make it print one line")
	case errors.Is(cause, errTimedOut):
		return health.Undecided("ProgramTimedOut", "%s did not finish in %s, and was killed", name, p.timeout).
			WithRemedy("find what it waits for, or raise its timeout")
	case err != nil:
		return health.Undecided("ProgramCannotStart", "%s cannot start: %v", name, err).WithRemedy("%s", startAdvice(err))
	case exit.ExitCode() == 0:
		return health.Passed("%s", cmp.Or(said, name+" exited with status 0"))
	case exit.ExitCode() == 1:
		return failing("%s", cmp.Or(said, p.quote(stderr), name+" exited with status 1"))
	default:
		ended := strings.TrimSuffix(fmt.Sprintf("%s ended with %s: %s", name, exit, p.quote(stderr)), ": ")
		return health.Undecided("ProgramUndecided", "%s", cmp.Or(said, ended)).WithRemedy("run %s by hand; it should exit with 0 or 1", words.Shell(name))
	}
}

// execute runs the program to its end, and then kills whatever it has left behind.
func (p *program) execute(ctx context.Context, stdout, stderr *capture) (*os.ProcessState, error) {
	cmd, err := p.command()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, lingering
	killAll, err := startGroup(cmd)
	if err != nil {
		return nil, err
	}
	defer killAll()
	defer context.AfterFunc(ctx, killAll)()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return nil, err
	}
	return cmd.ProcessState, nil
}

func (p *program) quote(output *capture) string {
	text := redact.Text(strings.TrimSpace(textfile.String(output.kept)))
	return strings.ToValidUTF8(text[:min(len(text), p.longest)], "")
}

// capture keeps the start of a stream.
type capture struct {
	kept    []byte
	written int
	flood   func()
}

func (c *capture) Write(data []byte) (int, error) {
	c.kept = append(c.kept, data[:min(len(data), keptOutput-len(c.kept))]...)
	if c.written += len(data); c.written > mostOutput {
		c.flood()
		return 0, errFlooded
	}
	return len(data), nil
}
