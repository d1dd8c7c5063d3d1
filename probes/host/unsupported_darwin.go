package host

// macOS is never a node. These let the commands that talk to a cluster build there, and are not reached.

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"
)

func readerOf(string) func(string) ([]byte, error) { return os.ReadFile }
func readDir(path string) ([]os.DirEntry, error)   { return os.ReadDir(path) }

func (*attempt) locate(string) (string, error) { return "", errors.ErrUnsupported }

func (*Host) find(string) error                         { return errors.ErrUnsupported }
func (*Host) mountAt(string) (Mount, bool)              { return Mount{}, false }
func (*Host) statFilesystem(string) (Filesystem, error) { return Filesystem{}, errors.ErrUnsupported }
func (*Host) Uptime() (time.Duration, error)            { return 0, errors.ErrUnsupported }
func (*Host) withoutLinks(local string) string          { return local }

func (*Host) AwaitExit(context.Context, *Process) error { return errors.ErrUnsupported }
func (*Host) AwaitExitStatus(context.Context, *Process) (Exit, error) {
	return Exit{}, errors.ErrUnsupported
}
func (*Host) ClockSynchronised() (bool, error)               { return false, errors.ErrUnsupported }
func (*Host) DefaultRoutes() ([]Route, error)                { return nil, errors.ErrUnsupported }
func (*Host) Dial(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
func (*Host) Environment(*Process) ([]string, error)         { return nil, errors.ErrUnsupported }
func (*Host) FindProcesses(...string) ([]Process, error)     { return nil, errors.ErrUnsupported }
func (*Host) Idle(string) bool                               { return false }
func (*Host) IdlePort(int) bool                              { return false }
func (*Host) InotifyExhausted() bool                         { return false }
func (*Host) Listener(context.Context, string) (int, error)  { return 0, errors.ErrUnsupported }
func (*Host) Listeners(...int) ([]Listener, error)           { return nil, errors.ErrUnsupported }
func (*Host) Load() (Load, error)                            { return Load{}, errors.ErrUnsupported }
func (*Host) Memory() (Memory, error)                        { return Memory{}, errors.ErrUnsupported }
func (*Host) Process(int) (*Process, error)                  { return nil, errors.ErrUnsupported }
func (*Host) ProcessesHidden() bool                          { return true }
func (*Host) ProcessLoads() ([]ProcessLoad, error)           { return nil, errors.ErrUnsupported }
func (*Host) OwnPID(p *Process) int                          { return p.PID }
func (*Host) ProcessPath(_ *Process, file string) string     { return file }
func (*Host) ServiceEnvironment(string) []string             { return nil }
func (*Host) Services(context.Context, ...string) ([]Service, error) {
	return nil, errors.ErrUnsupported
}

func (*Host) HungMounts(context.Context) []Mount { return nil }

func (*Host) CPUTimes() CPUTimes                      { return CPUTimes{} }
func (*Host) DiskCounters(Disk) (DiskCounters, error) { return DiskCounters{}, errors.ErrUnsupported }
func (*Host) DisksUnder(Mount) []Disk                 { return nil }
func (*Host) Threads(int) (Threads, error)            { return Threads{}, errors.ErrUnsupported }
func (*Host) Use(int) (Use, error)                    { return Use{}, errors.ErrUnsupported }
func (*Host) Uses() []Use                             { return nil }
func (*Host) Listening(int) ([]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
