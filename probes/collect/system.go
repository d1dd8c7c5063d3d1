package collect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"text/tabwriter"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

const mostProcesses = 30

func (c *collector) systemSections() []section {
	sections := []section{{"system", func(context.Context) { c.addKernelFiles() }}}
	for name, read := range map[string]func(context.Context) (string, error){
		"disks": c.disks, "memory": c.memory, "processes": c.processes, "services": c.services, "addresses": c.addresses, "routes": c.routes,
	} {
		name = "system/" + name + ".txt"
		sections = append(sections, section{name, func(ctx context.Context) {
			text, err := read(ctx)
			c.add(name, text, err)
		}})
	}
	return sections
}

// table aligns rows whose cells are separated by tabs.
func table(header string, rows []string) string {
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(aligned, header+"\n"+strings.Join(rows, "\n")) // A Builder takes every write.
	_ = aligned.Flush()
	return out.String()
}

func (c *collector) disks(ctx context.Context) (string, error) {
	points, err := c.diskPoints()
	var rows []string
	for _, point := range points {
		filesystem, err := c.Host.Filesystem(ctx, point)
		row := fmt.Sprintf("%s\t%s\t%d\t%d\t", words.Bytes(filesystem.Capacity), words.Bytes(filesystem.Available), filesystem.Inodes, filesystem.InodesFree)
		if point = words.Printable(point); err != nil {
			row, point = "-\t-\t-\t-\t", point+": "+err.Error()
			c.miss("system/disks.txt", "%s", point)
		}
		rows = append(rows, row+point)
		// Each hung filesystem takes seconds, so what is known is kept as it comes.
		if errors.Is(err, health.ErrHung) {
			c.add("system/disks.txt", table(diskHeader, rows), nil)
		}
	}
	return table(diskHeader, rows), err
}

const diskHeader = "SIZE\tAVAILABLE\tINODES\tFREE INODES\tMOUNTED ON"

// process is a row of the table of processes. Their command lines are left unread, since a pod's can hold anything.
type process struct {
	pid             int
	name            string
	memory, threads int64
}

func (c *collector) processes(ctx context.Context) (string, error) {
	all, err := c.listProcesses(ctx)
	top := func(by func(process) int64) string {
		slices.SortStableFunc(all, func(a, b process) int { return int(by(b) - by(a)) })
		var rows []string
		for _, p := range all[:min(len(all), mostProcesses)] {
			rows = append(rows, fmt.Sprintf("%d\t%s\t%d\t%s", p.pid, words.Bytes(p.memory), p.threads, words.Printable(p.name)))
		}
		return table("PID\tPRIVATE MEMORY\tTHREADS\tNAME", rows)
	}
	return fmt.Sprintf("Of %d processes, those with the most memory:\n%s\nThose with the most threads:\n%s", len(all),
		top(func(p process) int64 { return p.memory }), top(func(p process) int64 { return p.threads })), err
}

func (c *collector) services(ctx context.Context) (string, error) {
	var names, rows []string
	for _, daemon := range c.Daemons {
		if name := daemon.Identify(ctx).Service; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	services, err := c.Host.Services(ctx, names...)
	for _, s := range services {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%t\t%d\t%d\t%d", s.Name, s.State, s.Enabled, s.PID, s.Restarts, s.ExitStatus))
	}
	return table("SERVICE\tSTATE\tSTARTS AT BOOT\tPID\tRESTARTS\tEXIT STATUS", rows), err
}

func (c *collector) addresses(context.Context) (string, error) {
	if !c.sharesNetwork() {
		return "", errors.New("nodevet is not running in the host's network")
	}
	interfaces, err := net.Interfaces()
	var rows []string
	for _, link := range interfaces {
		addresses, _ := link.Addrs() // It has just gone.
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%v", words.Printable(link.Name), link.MTU, link.Flags, addresses))
	}
	return table("INTERFACE\tMTU\tSTATE\tADDRESSES", rows), err
}

const routeHeader = "DESTINATION\tGATEWAY\tINTERFACE\tMETRIC"
