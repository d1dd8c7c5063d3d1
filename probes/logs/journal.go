package logs

import (
	"cmp"
	"slices"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/logs/journal"
)

const (
	// mostEntries is what is held in memory of a flood, or read of a dump of every goroutine.
	mostEntries = 30_000
	// mostFollowed is what one reading takes of a flood: 16 seconds of 15,000 lines a second.
	mostFollowed = 240_000
)

type journalLog struct {
	follower journal.Follower
	unit     bool
}

func newJournalLog(h *host.Host, at Location) *journalLog {
	matches := []journal.Match{journal.Identifier(at.Name)}
	if at.Kind == Unit {
		matches = journal.Unit(at.Name)
		// Why a program could not be started is said by systemd's child, and not by PID 1.
		matches[1] = journal.Match{matches[1][0], "_UID=0"}
		// journald says when it has dropped lines that came too fast.
		matches = append(matches, journal.Match{"OBJECT" + matches[0][0], "_TRANSPORT=driver"})
	}
	return &journalLog{follower: journal.Follower{Host: h, Matches: matches}, unit: at.Kind == Unit}
}

func (j *journalLog) line(e journal.Entry) Line {
	return Line{
		Text: e.Field("MESSAGE"), Time: e.Time, Manager: j.unit && (e.Field("UNIT") != "" || e.Field("N_DROPPED") != ""),
		Run: cmp.Or(e.Field("INVOCATION_ID"), e.Field("_SYSTEMD_INVOCATION_ID")),
	}
}

func (j *journalLog) news(yield func(Line)) (skipped bool, err error) {
	if j.follower.Position.Time.IsZero() {
		j.follower.Position.Time = time.Now().Add(-Backlog)
		if boot := bootTime(j.follower.Host); boot.After(j.follower.Position.Time) {
			j.follower.Position.Time = boot
		}
	}
	count := 0
	err = j.follower.Read(func(e journal.Entry) bool {
		skipped = skipped || e.Field("N_DROPPED") != "" && time.Since(e.Time) < time.Minute
		yield(j.line(e))
		count++
		return count < mostFollowed
	})
	if count == mostFollowed {
		j.follower.Position = journal.Position{Time: time.Now()}
	}
	return skipped || count == mostFollowed, err
}

func (j *journalLog) tail(count int) (lines []Line, partial bool, err error) {
	all, err := journal.Open(j.follower.Host)
	if err != nil {
		return nil, false, err
	}
	defer all.Close()
	boot := journal.CurrentBoot(j.follower.Host)
	seen, trace := 0, 0
	for e := range all.Backward(j.follower.Matches...) {
		if seen++; count == 0 || seen > mostEntries || boot != (journal.ID{}) && e.Boot != boot {
			break
		}
		if e.Field("N_DROPPED") != "" { // It belongs to no run.
			continue
		}
		line := j.line(e)
		if trace++; !IsTrace(line.Text) {
			trace, count = 0, count-1
		}
		if trace > traceKept { // Going backward, it is the start of a trace that comes last.
			lines = slices.Delete(lines, len(lines)-traceKept, len(lines)-traceKept+1)
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return lines, count == 0 || seen > mostEntries, nil
}
