package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

// busyHost has one listener after 150,000 connections, in a table larger than any file that is read whole, and 1,500 mounts.
func busyHost(t testing.TB) *Host {
	t.Helper()
	const socket = "%4d: 0100007F:280A 0200007F:%04X %s 00000000:00000000 00:00000000 00000000     0        0 %d 1 0000000000000000 20 4 30 10 -1\n"
	var tcp, mounts strings.Builder
	tcp.WriteString("  sl  local_address rem_address   st\n")
	for i := range 150_000 {
		fmt.Fprintf(&tcp, socket, i, i%65536, "01", i)
	}
	fmt.Fprintf(&tcp, socket, 0, 0, "0A", 7)
	for i := range 1500 {
		fmt.Fprintf(&mounts, "%d 1 0:%[1]d / /var/lib/kubelet/pods/%[1]d/volumes/token rw,relatime shared:%[1]d - tmpfs tmpfs rw,size=1024k,inode64\n", i)
	}
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "proc/1/net"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, table := range map[string]string{"net/tcp": tcp.String(), "mountinfo": mounts.String()} {
		if err := os.WriteFile(filepath.Join(root, "proc/1", name), []byte(table), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return &Host{root: root}
}

func TestAListenerIsFoundAmongAnyNumberOfConnections(t *testing.T) {
	got, err := busyHost(t).Listeners(10250)
	if err != nil || len(got) != 1 || got[0].Address.String() != "127.0.0.1:10250" {
		t.Errorf("got %v, %v", got, err)
	}
}

// BenchmarkTables shows why two of the kernel's tables are not read with procfs.
func BenchmarkTables(b *testing.B) {
	h := busyHost(b)
	proc, _ := procfs.NewFS(h.kernelPath("/proc"))
	first, _ := procfs.NewFS(h.kernelPath("/proc/1"))
	for _, c := range []struct {
		name string
		read func() error
	}{
		{"tcp/nodevet", func() error { _, err := h.listeningSockets(10250); return err }},
		{"tcp/procfs", func() error { _, err := first.NetTCP(); return err }}, //nolint:staticcheck // Its authors have given it up too.
		{"mounts/nodevet", func() error { h.RefreshMounts(); _, err := h.Mounts(); return err }},
		{"mounts/procfs", func() error { _, err := proc.GetProcMounts(1); return err }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := c.read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
