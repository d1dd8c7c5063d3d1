package host

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// activators are the programs that hold a daemon's socket, and start it for the first client. The kernel cuts a name at 15 bytes.
func activators() []string { return []string{"systemd", "init", "systemd-socket-"} }

// activatable is a daemon that is packaged with a socket unit, or is often given one.
type activatable struct{ socket, program, unit string }

// daemonsOf tells from a socket's name which daemon serves it. An unusual name may be any of them.
func daemonsOf(socket string) []activatable {
	all := []activatable{
		{"docker.sock", "dockerd", "docker"},
		{"cri-dockerd.sock", "cri-dockerd", "cri-docker"},
		{"podman.sock", "podman", "podman"},
		{"containerd.sock", "containerd", "containerd"},
		{"crio.sock", "crio", "crio"},
	}
	if i := slices.IndexFunc(all, func(d activatable) bool { return d.socket == path.Base(socket) }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

// listening is what the kernel's table says of a socket.
type listening struct {
	// links are how its descriptors show in /proc. There are two when a daemon has bound the name again.
	links []string
	// accepted marks a connection that something has taken up.
	accepted bool
}

// server is the descriptor by which a daemon was last seen to listen.
type server struct {
	descriptor, link string
	socket           fs.FileInfo
}

// idle reports whether nothing but an activator listens on a socket. It goes by who holds the socket, and not by which
// processes run: a daemon that is stopping has let go, and a client would start it again.
func (h *Host) idle(socket socketFile) bool {
	if entry, found := h.caches().servers.Load(socket.path); found {
		last, _ := entry.(server)
		if link, _ := call(h, last.descriptor, os.Readlink); link == last.link && os.SameFile(last.socket, socket.info) {
			return false
		}
	}
	daemons := daemonsOf(socket.path)
	// The table is read from /proc, since asking by netlink would load the module unix_diag.
	table, err := h.netTable("unix")
	if err != nil {
		serving, _, _ := h.sortProcesses(daemons)
		return len(serving) == 0 && slices.Contains(h.Names("/etc/systemd/system/sockets.target.wants"), daemons[0].unit+".socket")
	}
	state := h.listeningOn(table, socket)
	if len(state.links) == 0 { // It is dead, or belongs to a container.
		return false
	}
	serving, starting, others := h.sortProcesses(daemons)
	found, daemonHidden := h.findHolder(serving, state.links)
	if found.link == "" {
		activator, activatorHidden := h.findHolder(starting, state.links)
		if activator.link == "" && !activatorHidden {
			return false
		}
		// A daemon of another name is worth the search of every process only where there is a sign of one.
		if state.accepted || activatorHidden {
			var otherHidden bool
			found, otherHidden = h.findHolder(others, state.links)
			daemonHidden = daemonHidden || otherHidden && state.accepted
		}
	}
	if found.link == "" {
		return !daemonHidden
	}
	found.socket = socket.info
	h.caches().servers.Store(socket.path, found)
	return false
}

func (h *Host) listeningOn(table string, socket socketFile) (state listening) {
	const flagsField, inodeField, pathField, acceptsConnections = 3, 6, 7, "00010000"
	same := map[string]bool{socket.path: true}
	for line := range strings.Lines(table) {
		if !strings.HasSuffix(line, "/"+path.Base(socket.path)+"\n") {
			continue
		}
		fields := strings.Fields(line)
		if len(fields) <= pathField {
			continue
		}
		bound := strings.Join(fields[pathField:], " ")
		if _, known := same[bound]; !known {
			other, err := h.findSocket(bound)
			same[bound] = err == nil && os.SameFile(other.info, socket.info)
		}
		switch {
		case !same[bound]:
		case fields[flagsField] == acceptsConnections:
			state.links = append(state.links, "socket:["+fields[inodeField]+"]")
		case fields[inodeField] != "0":
			state.accepted = true
		}
	}
	return state
}

// sortProcesses divides the host's processes into the daemons, the activators and the rest.
func (h *Host) sortProcesses(daemons []activatable) (serving, starting, others []int) {
	pids, _ := h.PIDs()
	for _, pid := range pids {
		comm, _ := h.ReadFile(procFile(pid, "comm"))
		switch name := strings.TrimSpace(string(comm)); {
		case slices.Contains(activators(), name):
			starting = append(starting, pid)
		case slices.ContainsFunc(daemons, func(d activatable) bool { return h.isDaemon(pid, name, d.program) }):
			serving = append(serving, pid)
		default:
			others = append(others, pid)
		}
	}
	if len(starting) == 0 && h.ProcessesHidden() {
		starting = []int{1}
	}
	return serving, starting, others
}

func (h *Host) isDaemon(pid int, name, program string) bool {
	if name == "podman" && program == name { // Its client has the same name.
		process, err := h.Process(pid)
		return err == nil && slices.Contains(process.Args, "service")
	}
	// Red Hat's and Docker's old packages have dockerd-current and dockerd-ce.
	return name == program || program == "dockerd" && strings.HasPrefix(name, "dockerd-")
}

// findHolder returns a descriptor of one of the processes that has one of the links. hidden marks a search that was not allowed.
func (h *Host) findHolder(pids []int, links []string) (found server, hidden bool) {
	for _, pid := range pids {
		entries, err := h.ReadDir(procFile(pid, "fd"))
		hidden = hidden || err != nil && (pid == 1 || !errors.Is(err, fs.ErrNotExist))
		for _, entry := range entries {
			descriptor := procFile(pid, "fd/"+entry.Name())
			link, err := call(h, descriptor, os.Readlink)
			if slices.Contains(links, link) {
				return server{descriptor: descriptor, link: link}, false
			}
			if errors.Is(err, fs.ErrPermission) {
				hidden = true
				break
			}
		}
	}
	return server{}, hidden
}

// IdlePort is Dial's test for a Docker engine on a TCP port of this host, which a socket unit can hold just as well.
func (h *Host) IdlePort(port int) bool {
	sockets, _ := h.listeningSockets(port)
	var links []string
	for _, socket := range sockets {
		links = append(links, "socket:["+socket.inode+"]")
	}
	serving, starting, _ := h.sortProcesses(daemonsOf(""))
	activator, _ := h.findHolder(starting, links)
	daemon, hidden := h.findHolder(serving, links)
	return activator.link != "" && daemon.link == "" && !hidden
}
