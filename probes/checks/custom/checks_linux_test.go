package custom

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/runner"
)

func everything(*health.Check) bool { return true }

// declare builds one check from the YAML of all but its id and remedy.
func declare(t *testing.T, h *host.Host, continuous bool, body string) (health.Check, error) {
	t.Helper()
	spec := Spec{ID: "my.check", Remedy: "mend it"}
	if err := yaml.UnmarshalStrict([]byte(body), &spec); err != nil {
		return health.Check{}, err
	}
	all, _, err := Attach(nil, Declared{Host: h, Checks: []Spec{spec}, MaxPrograms: 1, Continuous: continuous, Runs: everything})
	if err != nil {
		return health.Check{}, err
	}
	return all[0], nil
}

func expect(t *testing.T, p health.Check, want string) {
	t.Helper()
	result := (&runner.Runner{Check: p}).Once(t.Context())
	if got := fmt.Sprintf("%s %s: %s; %s", result.Status, result.Reason, result.Message, result.Remedy); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("%s\n got %s\nwant %s", p.Reads, got, want)
	}
}

func expectAll(t *testing.T, h *host.Host, cases map[string]string) {
	t.Helper()
	for body, want := range cases {
		p, err := declare(t, h, false, body)
		hosttest.Must(t, err)
		expect(t, p, want)
	}
}

func TestFilesAndSysctls(t *testing.T) {
	fixture := hosttest.New(t, hosttest.Files{
		"/proc/sys/vm/max_map_count": "65530\n", "/proc/sys/net/ipv4/conf/eth0.5/range": "1\t2\n",
		"/etc/mode": "\ufeffon\r\n", "/etc/password": "hunter2", "/run/secrets/db": "hunter2", "/etc/api-token.txt": "hunter2",
	})
	expectAll(t, fixture.Host, map[string]string{
		"sysctl: {name: vm.max_map_count, min: 262144}":             "fail MyCheckFailed: vm.max_map_count is 65530, below 262144; mend it",
		"sysctl: {name: vm.max_map_count, equals: 65530}":           "pass",
		"sysctl: {name: net.ipv4.conf.eth0/5.range, equals: '1 2'}": "pass",
		"sysctl: {name: vm.other, max: 1}":                          "fail",
		"file: {path: /etc/mode, equals: 'on'}":                     "pass",
		"file: {path: /etc/mode, min: 1}":                           "unknown NotANumber",
		"file: {path: /etc/password, equals: other}":                "a text of 7 B",
		"file: {path: /run/secrets/db, equals: hunter2}":            "pass",
		"file: {path: /etc/api-token.txt, min: 1}":                  "a text of 7 B",
		"{file: {path: /etc/mode, absent: true}, severity: warn}":   "warn MyCheckFailed: /etc/mode exists",
		"{file: {path: /etc/none}, reason: Missing}":                "fail Missing",
		"service: {name: chronyd}":                                  "unknown",
	})
}

func TestEndpoints(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hang":
			<-r.Context().Done()
		case "/bad":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, "ready")
		}
	}))
	defer server.Close()
	expectAll(t, &host.Host{}, map[string]string{
		"http: {url: '" + server.URL + "', matches: ^ready}":        "pass",
		"http: {url: '" + server.URL + "', matches: ^ok}":           "does not match",
		"http: {url: '" + server.URL + "/bad?key=hunter2'}":         "status 503",
		"{http: {url: '" + server.URL + "/hang'}, timeout: 100ms}":  "gave no answer in 100ms",
		"tcp: {address: '" + server.Listener.Addr().String() + "'}": "pass",
	})
}

func TestAnUntrustedCertificateIsNamed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	expectAll(t, &host.Host{}, map[string]string{
		"http: {url: '" + server.URL + "'}":                 "answers with a certificate that is not trusted",
		"http: {url: '" + server.URL + "', insecure: true}": "pass",
	})
}

func TestPrograms(t *testing.T) {
	sh := func(script string) string {
		return fmt.Sprintf("{timeout: 1m, program: {command: [sh, -c, %q]}}", script)
	}
	crlf := filepath.Join(t.TempDir(), "crlf.sh")
	hosttest.Must(t, os.WriteFile(crlf, []byte("#!/bin/sh\r\nexit 0\r\n"), 0o700))
	expectAll(t, &host.Host{}, map[string]string{
		sh("echo fine"):                        "pass OK: fine",
		sh("echo password=hunter2; exit 1"):    "fail MyCheckFailed: password=xxxxx",
		sh("echo lost >&2; exit 7"):            "unknown ProgramUndecided: sh ended with exit status 7: lost",
		sh("yes"):                              "unknown ProgramFlooded",
		sh("sleep 600 & echo left one behind"): "pass",
		"program: {command: [/no/such]}":       "unknown ProgramCannotStart",
		"program: {command: [" + crlf + "]}":   "not CRLF",
	})
}

func TestATimeoutKillsTheWholeProcessGroup(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	var pid []byte
	for timeout := 200 * time.Millisecond; len(pid) == 0; timeout *= 2 {
		expectAll(t, &host.Host{}, map[string]string{
			fmt.Sprintf("{timeout: %s, program: {command: [sh, -c, 'sleep 600 & echo $! >%s; wait']}}", timeout, pidFile): "unknown ProgramTimedOut",
		})
		pid, _ = os.ReadFile(pidFile)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat"); err != nil || strings.Contains(string(stat), ") Z") {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the child lives: %s", stat)
		}
	}
}

func TestProgramsTakeTurns(t *testing.T) {
	var specs []Spec
	alone := &ProgramSpec{Command: []string{"sh", "-c", `mkdir "$0" && sleep 0.05 && rmdir "$0"`, filepath.Join(t.TempDir(), "lock")}}
	for i := range 4 {
		specs = append(specs, Spec{ID: fmt.Sprint("turn", i), Remedy: "wait", Program: alone})
	}
	all, _, err := Attach(nil, Declared{Host: &host.Host{}, Checks: specs, MaxPrograms: 1})
	hosttest.Must(t, err)
	for _, result := range runner.All(t.Context(), all) {
		if result.Status == health.Fail {
			t.Errorf("%+v", result)
		}
	}
}

func TestMistakesInACheckAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		"{}": "exactly one",
		"{file: {path: /a}, tcp: {address: 'a:1'}}": "exactly one",
		"{id: 'Not an id', file: {path: /a}}":       "its id",
		"{remedy: '', file: {path: /a}}":            "needs a remedy",
		"file: {path: a}":                           "absolute",
		"file: {path: /a, equals: on}":              "in quotes",
		"sysctl: {name: ../../etc/shadow, min: 1}":  "sysctl.name",
		"log: {file: /a, pattern: '('}":             "log.pattern",
		"log: {file: /a, kernel: true, pattern: a}": "exactly one of kernel",
		"http: {url: 'ftp://a'}":                    "http.url",
		"tcp: {address: a}":                         "tcp.address",
	} {
		if _, err := declare(t, &host.Host{}, false, body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}
