package custom

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nodevet/probes/host"
)

// leave is a script that starts a child in some way, and waits until that child has written its PID to a file.
func leave(how, file string) string {
	return fmt.Sprintf(how, `sh -c 'echo $$ >`+file+`; exec sleep 600'`) + "\nuntil [ -s " + file + " ]; do sleep 0.01; done"
}

func runScript(t *testing.T, script string) {
	t.Helper()
	expectAll(t, &host.Host{}, map[string]string{fmt.Sprintf("{timeout: 1m, program: {command: [bash, -c, %q]}}", script): "pass"})
}

// lives is true for a zombie too.
func lives(pidFile string) bool {
	pid, _ := os.ReadFile(pidFile)
	return len(pid) > 0 && exists("/proc/"+strings.TrimSpace(string(pid)))
}

func TestNoChildOutlivesItsProgram(t *testing.T) {
	for _, how := range []string{"%s &", "setsid %s &", "setsid env -i %s >/dev/null 2>&1 &", "set -m; %s &", "setsid timeout 600 setsid %s &"} {
		file := filepath.Join(t.TempDir(), "pid")
		if runScript(t, leave(how, file)); lives(file) {
			t.Errorf("a child that was started with %q is still there", how)
		}
	}
}

func TestTheEndOfOneProgramSparesTheChildrenOfAnother(t *testing.T) {
	file, done := filepath.Join(t.TempDir(), "pid"), make(chan struct{})
	go func() {
		defer close(done)
		runScript(t, leave("(setsid %s &)", file)+"; until [ -e "+file+".end ]; do sleep 0.01; done")
	}()
	for began := time.Now(); !lives(file) && time.Since(began) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	runScript(t, "true")
	spared := lives(file)
	runScript(t, "touch "+file+".end")
	if <-done; !spared || lives(file) {
		t.Errorf("the child lived while its program did: %t; and afterwards: %t", spared, lives(file))
	}
}
