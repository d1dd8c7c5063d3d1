package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc/mgr"

	"nodevet/probes/host"
)

const asDaemon = "NODEVET_TEST_AS_DAEMON"

// TestWindowsDaemon is the body of the processes that startDaemon starts.
func TestWindowsDaemon(*testing.T) {
	if os.Getenv(asDaemon) != "" {
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

// startDaemon runs a copy of this test under another name, in a directory of its own.
func startDaemon(t *testing.T, file string, args ...string) (cmd *exec.Cmd, stop func()) {
	t.Helper()
	self, err := os.Executable()
	noError(t, err)
	program, err := os.ReadFile(self)
	noError(t, err)
	path := filepath.Join(t.TempDir(), file)
	noError(t, os.WriteFile(path, program, 0o700))
	cmd = exec.Command(path, append([]string{"-test.run=TestWindowsDaemon", "--"}, args...)...)
	cmd.Dir, cmd.Env = filepath.Dir(path), append(os.Environ(), asDaemon+"=1")
	stdin, err := cmd.StdinPipe()
	noError(t, err)
	noError(t, cmd.Start())
	stop = func() { _, _ = stdin.Close(), cmd.Wait() }
	t.Cleanup(stop)
	return cmd, stop
}

func awaitProcess(t *testing.T, name string) *host.Process {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if found, _ := new(host.Host).FindProcesses(name); len(found) == 1 && len(found[0].Args) > 0 {
			return &found[0]
		}
	}
	t.Fatalf("no process is named %s", name)
	return nil
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWindowsProcessIsFoundWithItsFlagsAndDirectory(t *testing.T) {
	for _, file := range []string{"Daemon.EXE", "rancher-wins-daemon.exe"} {
		t.Run(file, func(t *testing.T) {
			flags := []string{`--config=C:\Program Files\k\config.yaml`, "--eviction-hard=nodefs.available<5%", `--resolv-conf=`}
			cmd, _ := startDaemon(t, file, flags...)
			h, p := new(host.Host), awaitProcess(t, "daemon")
			if p.PID != cmd.Process.Pid || p.Name != "daemon" || !slices.Equal(p.Args[2:], flags) {
				t.Errorf("got %+v, want pid %d with %q", p, cmd.Process.Pid, flags)
			}
			if again, err := h.Process(p.PID); !p.Is(again) {
				t.Errorf("a second reading gave %+v, %v", again, err)
			}
			if age, known := h.Age(p); !known || age < 0 || age > 2*time.Minute {
				t.Errorf("its age is %s (known: %t)", age, known)
			}
			for named, want := range map[string]string{
				`pki\ca.crt`:       filepath.Join(cmd.Dir, `pki\ca.crt`),
				"/var/lib/kubelet": filepath.VolumeName(cmd.Dir) + `\var\lib\kubelet`,
				`D:\k\config`:      `D:\k\config`,
			} {
				if got := h.ProcessPath(p, named); !strings.EqualFold(got, want) {
					t.Errorf("%s is at %s, want %s", named, got, want)
				}
			}
		})
	}
}

func TestWindowsExitEndsTheWait(t *testing.T) {
	_, stop := startDaemon(t, "mortal.exe")
	h, p := new(host.Host), awaitProcess(t, "mortal")
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := h.AwaitExit(brief, p); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for a live process gave %v", err)
	}
	// This handle keeps the dead process open to others, as a supervisor's does.
	held, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(p.PID))
	noError(t, err)
	defer func() { noError(t, windows.CloseHandle(held)) }()
	ended := make(chan error)
	go func() { ended <- h.AwaitExit(t.Context(), p) }()
	stop()
	noError(t, <-ended)
	if _, err := h.Process(p.PID); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a dead process gave %v", err)
	}
}

func TestWindowsLookingForAPipeLeavesItsOnlyInstanceFree(t *testing.T) {
	h, path := new(host.Host), fmt.Sprintf(`\\.\pipe\nodevet-test-%d`, os.Getpid())
	if _, err := h.Dial(t.Context(), path); h.Exists(path) || !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the pipe seems to exist before it is made: %v", err)
	}
	server, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(path), windows.PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, nil)
	noError(t, err)
	defer func() { noError(t, windows.CloseHandle(server)) }()
	if got := h.FirstPresent(path+"-other", path); got != path {
		t.Fatalf("found %q", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	conn, err := h.Dial(ctx, path)
	noError(t, err)
	defer conn.Close()
	if !h.Exists(path) {
		t.Error("a busy pipe counts as absent")
	}
}

func TestWindowsDialRefusesAnOrdinaryFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	noError(t, os.WriteFile(path, nil, 0o600))
	if _, err := new(host.Host).Dial(t.Context(), path); err == nil || !strings.Contains(err.Error(), "not a named pipe") {
		t.Errorf("got %v", err)
	}
}

func TestWindowsVolumeOfADirectoryYetToBeMade(t *testing.T) {
	for _, path := range []string{`C:\not\made\yet`, "/not/made/yet"} {
		got, err := new(host.Host).Filesystem(t.Context(), path)
		if err != nil || got.Device != `C:\` || got.ReadOnly || got.Available <= 0 || got.Available > got.Capacity {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}

func TestWindowsLoadAgreesWithOtherSources(t *testing.T) {
	h := new(host.Host)
	load, err := h.Load()
	noError(t, err)
	memory, err := h.Memory()
	noError(t, err)
	if load.PhysicalMemory>>20 != memory.Total>>20 || load.Committed <= 0 || load.Committed > load.CommitLimit ||
		load.Processes == 0 || load.Threads < load.Processes || load.Handles < load.Threads {
		t.Errorf("got %+v on a host with %+v", load, memory)
	}
	all, err := h.ProcessLoads()
	noError(t, err)
	if !slices.ContainsFunc(all, func(p host.ProcessLoad) bool {
		return p.PID == os.Getpid() && p.Name == "host.test" && p.Threads > 0 && p.Handles > 0 && p.Committed > 0
	}) {
		t.Errorf("this process is not in %+v", all)
	}
}

func TestWindowsServicesShowStateAndStartType(t *testing.T) {
	manager, err := mgr.Connect()
	noError(t, err)
	defer func() { noError(t, manager.Disconnect()) }()
	for start, want := range map[uint32]host.Service{
		mgr.StartAutomatic: {Name: "nodevet-test-automatic", State: host.ServiceStopped, Enabled: true},
		mgr.StartManual:    {Name: "nodevet-test-manual", State: host.ServiceStopped},
		mgr.StartDisabled:  {Name: "nodevet-test-disabled", State: host.ServiceStopped, Disabled: true},
	} {
		service, err := manager.CreateService(want.Name, `C:\absent.exe`, mgr.Config{StartType: start})
		noError(t, err)
		got, err := new(host.Host).Services(t.Context(), want.Name, "nodevet-test-absent")
		noError(t, errors.Join(err, service.Delete(), service.Close()))
		if !reflect.DeepEqual(got[0], want) || got[1].State != host.ServiceMissing {
			t.Errorf("got %+v, want %+v and a missing one", got, want)
		}
	}
}

func TestWindowsListenerIsFound(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	defer listener.Close()
	address := netip.MustParseAddrPort(listener.Addr().String())
	got, err := new(host.Host).Listeners(int(address.Port()))
	noError(t, err)
	// Wine does not always know the holder.
	if len(got) != 1 || got[0].Address != address || got[0].Holder != nil && got[0].Holder.Name != "host.test" {
		t.Errorf("got %+v", got)
	}
}

func TestWindowsVariablesHaveOneSpelling(t *testing.T) {
	const path = `SYSTEM\CurrentControlSet\Services\nodevet-test-environment`
	t.Setenv("Https_Proxy", "http://process.invalid")
	startDaemon(t, "proxied.exe")
	h := new(host.Host)
	if got, err := h.Environment(awaitProcess(t, "proxied")); !slices.Contains(got, "HTTPS_PROXY=http://process.invalid") {
		t.Errorf("the process's variable is missing: %v", err)
	}
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, path, registry.SET_VALUE)
	noError(t, err)
	noError(t, errors.Join(key.SetStringsValue("Environment", []string{"No_Proxy=.invalid"}), key.Close()))
	defer func() { noError(t, registry.DeleteKey(registry.LOCAL_MACHINE, path)) }()
	if got := h.ServiceEnvironment("nodevet-test-environment"); !slices.Contains(got, "OS=Windows_NT") || got[len(got)-1] != "NO_PROXY=.invalid" {
		t.Errorf("got %q", got)
	}
}
