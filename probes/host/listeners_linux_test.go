package host

import (
	"net"
	"os"
	"strings"
	"testing"
)

func TestAListenerIsTracedToItsProcess(t *testing.T) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	// The table of PID 1 is another one where the test has a network namespace of its own.
	table, err := os.Open("/proc/self/net/tcp")
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	sockets, err := scanListeners(table)
	if err != nil {
		t.Fatal(err)
	}
	for _, socket := range sockets {
		if socket.address.String() == address.String() {
			if holders := (&Host{}).socketHolders([]string{socket.inode}); holders[0] != os.Getpid() {
				t.Errorf("holders = %v", holders)
			}
			return
		}
	}
	t.Errorf("%s is not in the table", address)
}

func FuzzNetworkTables(f *testing.F) {
	f.Add("0: 0100007F:280A 00000000:0000 0A 0:0 00:0 0 0 0 4242\neth0 00000000 0100000A 0003 0 0 0 00000000\n")
	f.Fuzz(func(t *testing.T, table string) {
		lines := strings.Count(table, "\n") + 1
		sockets, _ := scanListeners(strings.NewReader(table))
		if len(sockets) > lines || len(parseDefaultRoutes(table, table)) > 2*lines {
			t.Error("more entries than lines")
		}
	})
}

func FuzzWords(f *testing.F) {
	f.Add(`a "b c" 'd' # e`)
	f.Fuzz(func(t *testing.T, line string) {
		if words := Words(line); strings.ContainsAny(strings.Join(words, ""), `"'`) {
			t.Errorf("quotes are left in %q", words)
		}
	})
}
