package host

import (
	"errors"
	"strconv"
	"strings"
)

// Tasks is how many processes and threads a Linux host has, and how many it may have.
type Tasks struct {
	Count  int64
	PIDMax int64
	// ThreadsMax is 0 when it cannot be read, which the kubelet overlooks too.
	ThreadsMax int64
}

// Tasks reads the figures behind the kubelet's pid.available.
func (h *Host) Tasks() (Tasks, error) {
	loadavg, err := h.ReadFile("/proc/loadavg")
	if err != nil {
		return Tasks{}, err
	}
	var tasks Tasks
	if tasks.Count, err = parseTaskCount(string(loadavg)); err != nil {
		return Tasks{}, err
	}
	if tasks.PIDMax, err = h.readInt("/proc/sys/kernel/pid_max"); err != nil {
		return Tasks{}, err
	}
	tasks.ThreadsMax, _ = h.readInt("/proc/sys/kernel/threads-max")
	return tasks, nil
}

func parseTaskCount(loadavg string) (int64, error) {
	_, rest, _ := strings.Cut(loadavg, "/")
	number, _, _ := strings.Cut(rest, " ")
	count, err := strconv.ParseInt(number, 10, 64)
	if err != nil || count < 0 {
		return 0, errors.New("/proc/loadavg has no task count")
	}
	return count, nil
}
