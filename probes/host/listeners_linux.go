package host

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listeners returns the sockets that listen on any of the TCP ports.
func (h *Host) Listeners(ports ...int) ([]Listener, error) {
	sockets, err := h.listeningSockets(ports...)
	var listeners []Listener
	var inodes []string
	for _, socket := range sockets {
		listeners, inodes = append(listeners, Listener{Address: socket.address}), append(inodes, socket.inode)
	}
	for i, pid := range h.BestEffort().socketHolders(inodes) {
		listeners[i].Holder, _ = h.Process(pid)
	}
	return listeners, err
}

// Listening returns the addresses on which a TCP port is open, without the costly search for who holds it.
func (h *Host) Listening(port int) (addresses []netip.AddrPort, err error) {
	sockets, err := h.listeningSockets(port)
	for _, socket := range sockets {
		addresses = append(addresses, socket.address)
	}
	return addresses, err
}

type listeningSocket struct {
	address netip.AddrPort
	inode   string
}

func (h *Host) listeningSockets(ports ...int) ([]listeningSocket, error) {
	scan := func(local string) ([]listeningSocket, error) {
		table, err := os.Open(local)
		if err != nil {
			return nil, err
		}
		defer table.Close()
		return scanListeners(table)
	}
	v4, err := fromNetTable(h, "tcp", scan)
	if err != nil {
		return nil, err
	}
	v6, _ := fromNetTable(h, "tcp6", scan) // IPv6 may be switched off.
	return slices.DeleteFunc(append(v4, v6...), func(s listeningSocket) bool { return !slices.Contains(ports, int(s.address.Port())) }), nil
}

// scanListeners keeps only the listeners. procfs would keep every connection of a busy node: see BenchmarkTables.
func scanListeners(table io.Reader) ([]listeningSocket, error) {
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	var sockets []listeningSocket
	lines := bufio.NewScanner(table)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), []byte(" "+listening+" ")) {
			continue
		}
		fields := strings.Fields(lines.Text())
		if len(fields) <= inodeField || fields[stateField] != listening {
			continue
		}
		address, port, _ := strings.Cut(fields[addressField], ":")
		if number, err := strconv.ParseUint(port, 16, 16); err == nil {
			sockets = append(sockets, listeningSocket{netip.AddrPortFrom(parseWords(address), uint16(number)), fields[inodeField]})
		}
	}
	return sockets, lines.Err()
}

// parseWords reads an address that the kernel printed as 32-bit words in its own byte order.
func parseWords(text string) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	return address.Unmap()
}

// socketHolders maps the index of each socket inode to a process that has it open.
func (h *Host) socketHolders(inodes []string) map[int]int {
	holders := map[int]int{}
	if len(inodes) == 0 {
		return holders
	}
	pids, _ := h.PIDs()
	for _, pid := range pids {
		for _, fd := range h.Names(procFile(pid, "fd")) {
			target, _ := call(h, procFile(pid, "fd/"+fd), os.Readlink)
			if i := slices.Index(inodes, strings.TrimSuffix(strings.TrimPrefix(target, "socket:["), "]")); i >= 0 {
				holders[i] = pid
			}
		}
		if len(holders) == len(inodes) {
			break
		}
	}
	return holders
}
