package system

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const watchLimit = "fs.inotify.max_user_watches"

type watchCheck struct {
	checks
	// roomy marks a last count that was well within the limit.
	roomy bool
}

func (c *watchCheck) run(ctx context.Context) health.Result {
	limit, err := c.Host.Sysctl(watchLimit)
	if err != nil {
		return cannotRead(watchLimit, err)
	}
	// Counting reads every descriptor on the host, so a healthy node is counted only once.
	refused := watchRefused()
	if c.roomy && !refused && c.kubeletSettled(ctx) {
		return health.Passed("root can add an inotify watch")
	}
	holders, used := c.rootWatches()
	if refused {
		used = max(used, limit)
	}
	const nearlyFull, kubeletNeeds = 0.9, 100
	if c.roomy = float64(used) < nearlyFull*float64(limit); c.roomy {
		return health.Passed("the processes that nodevet can see hold %d of root's %d inotify watches", used, limit).WithFacts(measured(used, limit))
	}
	result := failIf(limit-used < kubeletNeeds)(reasonWatchesExhausted, "root holds %d of its %d inotify watches", used, limit).
		WithRemedy("restart what leaks them, or %s", c.Advice().Sysctls(sysctl{watchLimit, max(2*limit, 1<<20)}.String())).WithFacts(measured(used, limit))
	if len(holders) > 0 {
		result.Cause = strings.Fields(holders[0])[0]
		result = result.Noting("largest: %s", strings.Join(holders[:min(3, len(holders))], ", "))
	}
	return result.AsEscalating()
}

// watchRefused asks the kernel for one watch, and gives it back.
func watchRefused() bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.InotifyAddWatch(fd, "/", unix.IN_DELETE_SELF)
	return errors.Is(err, unix.ENOSPC) && os.Geteuid() == 0
}

// rootWatches counts the watches of root's processes, and describes their holders, largest first.
func (c *watchCheck) rootWatches() (holders []string, total int64) {
	type holder struct {
		host.Member
		watches int64
	}
	var all []holder
	budget := &host.Budget{Entries: 500_000, Deadline: time.Now().Add(3 * time.Second)}
	for member := range c.Host.BestEffort().Census(budget) {
		if member.Kernel || !c.ofRoot(member.PID) {
			continue
		}
		if watches := c.watchesOf(member.PID, budget); watches > 0 {
			all, total = append(all, holder{member, watches}), total+watches
		}
	}
	slices.SortFunc(all, func(a, b holder) int { return cmp.Compare(b.watches, a.watches) })
	for _, h := range all {
		if h.watches > total/100 {
			holders = append(holders, fmt.Sprintf("%s (%d)", words.Line(h.String(), 64), h.watches))
		}
	}
	return holders, total
}

func (c *watchCheck) ofRoot(pid int) bool {
	status, _ := c.Host.BestEffort().ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return bytes.Contains(status, []byte("\nUid:\t0\t"))
}

func (c *watchCheck) watchesOf(pid int, budget *host.Budget) (count int64) {
	dir, _ := c.Host.Path(fmt.Sprintf("/proc/%d/fd", pid))
	for _, name := range c.Host.BestEffort().Names(fmt.Sprintf("/proc/%d/fd", pid)) {
		if !budget.Spend() {
			break
		}
		if target, _ := os.Readlink(dir + "/" + name); target != "anon_inode:inotify" {
			continue
		}
		// A million watches make a file of 100 MiB, so it is not read whole.
		info, err := os.Open(dir + "info/" + name)
		if err != nil {
			continue
		}
		for lines := bufio.NewScanner(info); lines.Scan(); {
			if bytes.HasPrefix(lines.Bytes(), []byte("inotify ")) {
				count++
			}
		}
		_ = info.Close()
	}
	return count
}
