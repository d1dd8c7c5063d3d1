package logs

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"nodevet/probes/host"
)

// Verifier tells the kubelet's own lines from forged ones. The kubelet prints some errors unquoted, so a newline in a
// pod's spec can add any line to its log. What a pod cannot know is the PID in each line's header.
type Verifier struct {
	daemon *Daemon

	mu      sync.Mutex
	process *host.Process
	pid     string
	// spoke says that the process has written a line, so that those after it are not an earlier run's.
	spoke bool
	// unquoted is when its last message with no quotes around it was read.
	unquoted time.Time
	forged   bool
}

// SubscribeVerified is Subscribe for the kubelet's lines that can fail a check. read is told whether the running process
// wrote a line, and returns whether it was one of those.
func (d *Daemon) SubscribeVerified(read func(line Line, verified bool) (mattered bool)) *Verifier {
	v := &Verifier{daemon: d}
	d.Subscribe(func(line Line) {
		verified, guess := v.verify(line.Text)
		if read(line, verified) && guess {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.forged = true
		}
	})
	return v
}

// Forged reports whether a line that mattered has had a wrong PID since the kubelet started. Another may have had a
// lucky one, so from then on no line counts as verified.
func (v *Verifier) Forged() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.forged
}

func (v *Verifier) verify(text string) (verified, guess bool) {
	// A forged line is written, and so read, together with the message that carries it.
	const sameReading = 5 * time.Second
	v.daemon.mu.Lock()
	process := v.daemon.process
	v.daemon.mu.Unlock()
	v.mu.Lock()
	defer v.mu.Unlock()
	if process != nil && !process.Is(v.process) {
		v.process, v.pid, v.spoke, v.forged = process, strconv.Itoa(v.daemon.hub.host.OwnPID(process)), false, false
	}
	if !isKlog(text) { // JSON has no PID, and escapes its newlines.
		return time.Since(v.unquoted) > sameReading, false
	}
	header, message, _ := strings.Cut(text[1+len(klogTime):], "] ")
	if !strings.HasPrefix(message, `"`) {
		v.unquoted = time.Now()
	}
	pid, _, _ := strings.Cut(strings.TrimSpace(header), " ")
	own := v.pid != "" && pid == v.pid
	v.spoke = v.spoke || own
	return own, v.spoke && !own
}
