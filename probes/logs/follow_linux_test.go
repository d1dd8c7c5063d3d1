package logs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

const kubeletLog = "/var/log/kubelet.log"

func followKubelet(hub *Hub) (*Daemon, *[]Line) {
	var lines []Line
	daemon := hub.Add(&Daemon{Key: "kubelet", Identify: func(context.Context) Identity { return Identity{Program: "kubelet", Service: "kubelet"} }})
	daemon.Subscribe(func(line Line) {
		if !strings.Contains(line.Text, "noise") {
			lines = append(lines, line)
		}
	})
	return daemon, &lines
}

func appendTo(tb testing.TB, path, text string) {
	tb.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	hosttest.Must(tb, err)
	_, err = file.WriteString(text)
	hosttest.Must(tb, errors.Join(err, file.Close(), os.Chtimes(path, time.Now(), time.Now())))
}

func noise(lines int) string {
	return strings.Repeat(klog(time.Now(), `"noise" `+strings.Repeat("x", 150)), lines)
}

func TestALogThatIsNotFoundIsUnknownUntilItAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hosttest.New(t)
		daemon, lines := followKubelet(NewHub(h.Host))
		_, err := daemon.Poll(t.Context())
		if got := Unread(err); got.Status != health.Unknown || !strings.Contains(got.Remedy, "logs: {kubelet: ") {
			t.Errorf("got %+v", got)
		}
		appendTo(t, h.Prepare(kubeletLog), klog(time.Now(), "first"))
		time.Sleep(2 * time.Second)
		if _, err := daemon.Poll(t.Context()); err != nil || len(*lines) != 1 {
			t.Errorf("got %v and %v", *lines, err)
		}
	})
}

func TestAFloodIsReadInFullOrSaidNotToBe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hosttest.New(t)
		hub := NewHub(h.Host)
		daemon, lines := followKubelet(hub)
		add := func(text string, pause time.Duration) error {
			appendTo(t, h.Prepare(kubeletLog), text)
			time.Sleep(pause)
			_, err := daemon.Poll(t.Context())
			return err
		}
		if err := add(klog(time.Now(), "before the start")+noise(20_000), 0); err != nil || len(*lines) != 1 {
			t.Fatalf("the first reading gave %v and %v", *lines, err)
		}
		if err := add(klog(time.Now(), "under 16 seconds of flood")+noise(160_000), 16*time.Second); err != nil || len(*lines) != 2 {
			t.Fatalf("got %v and %v", *lines, err)
		}
		hub.Log(Location{File, kubeletLog}).backend.(*fileLog).follower.Limit = 1 << 20
		err := add(noise(10_000)+klog(time.Now(), "at the end"), time.Second)
		if got := Unread(err); !errors.Is(err, ErrSkipped) || len(*lines) != 3 || got.Status != health.Unknown || !strings.Contains(got.Message, kubeletLog) {
			t.Fatalf("past the limit, got %v and %+v", *lines, got)
		}
		if err := add("", 2*time.Minute); err != nil {
			t.Errorf("after the flood, got %v", err)
		}
	})
}

func BenchmarkSixteenSecondsOfFlood(b *testing.B) {
	h := hosttest.New(b)
	appendTo(b, h.Prepare(kubeletLog), noise(160_000))
	for b.Loop() {
		daemon, _ := followKubelet(NewHub(h.Host))
		_, err := daemon.Poll(b.Context())
		hosttest.Must(b, err)
	}
}

func TestAnOldLineKeepsItsTimeInAFileThatIsNew(t *testing.T) {
	then := time.Now().Add(-3 * time.Hour)
	for _, text := range []string{klog(then, "old"), klog(then, "old") + "\tmore\n" + klog(then, "old"), then.Format(time.Stamp) + " w1 kubelet[7]: old\n"} {
		h := hosttest.New(t)
		appendTo(t, h.Prepare(kubeletLog), text)
		daemon, recent := followKubelet(NewHub(h.Host))
		_, err := daemon.Poll(t.Context())
		hosttest.Must(t, err)
		lines, err := daemon.current.Load().Tail(5)
		if err != nil || len(*recent) > 0 || lines[len(lines)-1].Time.Sub(then).Abs() > time.Second {
			t.Errorf("got %v, of which %v are recent, and %v", lines, *recent, err)
		}
	}
}

func TestTheLogOfAKubeletInDockerIsFound(t *testing.T) {
	id := strings.Repeat("4f", 32)
	h := hosttest.New(t, hosttest.Process(9, time.Hour, "kubelet"), hosttest.Files{"/proc/9/cgroup": "0::/system.slice/docker-" + id + ".scope\n"})
	hosttest.Must(t, os.Symlink("pipe:[1]", h.Prepare("/proc/9/fd/2")))
	record := klog(time.Now().Add(-5*time.Hour), "in another zone")
	appendTo(t, h.Prepare("/var/lib/docker/containers/"+id+"/"+id+"-json.log"), fmt.Sprintf(`{"log":%q,"stream":"stderr","time":%q}`+"\n", record, time.Now().Format(time.RFC3339Nano)))
	daemon, lines := followKubelet(NewHub(h.Host))
	if _, err := daemon.Poll(t.Context()); err != nil || len(*lines) != 1 || (*lines)[0].Text+"\n" != record {
		t.Errorf("got %v and %v", *lines, err)
	}
}

func TestNoLineOfAPodsDataStandsAlone(t *testing.T) {
	line := func(text string) string { return klog(time.Now(), text) }
	for name, log := range map[string]string{
		"klog's own form":          line(`"hook failed" err=<`) + "\tcommand 'sh' exited with 1: LEAK\n\t > LEAK\n > message=<\n\tLEAK\n >\n",
		"an old kubelet":           line(`start failed: OCI runtime create failed: starting container process caused: exec: "/a": stat /LEAK`) + "LEAK error\n{\"a\": \"LEAK\"}\n",
		"a line that was cut":      line(`"hook failed" execCommand=["`+strings.Repeat("LEAK", 5000)+`"] message=<`) + "\tLEAK\n >\n",
		"a tail that starts in it": line(`"Probe failed" output=<`) + strings.Repeat("\tLEAK\n", usualTail/5) + " >\n" + line("next"),
	} {
		h := hosttest.New(t, hosttest.Files{kubeletLog: log + line("last") + "Error: unknown flag\n"})
		lines, err := NewHub(h.Host).Log(Location{File, kubeletLog}).Tail(100)
		leaks := func(line Line) bool { return strings.Contains(Quote(line.Text), "LEAK") }
		if err != nil || slices.ContainsFunc(lines, leaks) || lines[len(lines)-1].Text != "Error: unknown flag" {
			t.Errorf("%s: %.100v, %v", name, lines, err)
		}
	}
}
