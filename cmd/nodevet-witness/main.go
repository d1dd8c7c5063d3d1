// Command nodevet-witness tests the pod network from inside it, for the agent on its node. It is a program of its own so
// that it takes little memory.
package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"nodevet/probes/witness"
)

func main() {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25) // This lowers the smallest heap from 4 MiB to 1.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	go func() {
		fmt.Fprintln(os.Stderr, "nodevet-witness:", run())
		os.Exit(1)
	}()
	<-stop
}

func run() error {
	w, err := fromEnvironment()
	if err != nil {
		return err
	}
	conn, err := net.ListenUDP("udp", &net.UDPAddr{Port: witness.Port})
	if err != nil {
		return err
	}
	go w.Answer(conn)

	socket := filepath.Join("/", witness.Volume, witness.Socket)
	_ = os.Remove(socket) // The volume outlasts a container.
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	// The agent is root without the capability to override a mode. The kubelet's directory keeps everyone else out.
	if err := os.Chmod(socket, 0o666); err != nil && runtime.GOOS != "windows" { //nolint:gosec // See above.
		return err
	}
	return w.Serve(listener)
}

func fromEnvironment() (*witness.Witness, error) {
	w := &witness.Witness{Key: os.Getenv("POD_UID"), Port: witness.Port}
	var addresses []netip.Addr
	for text := range strings.SplitSeq(os.Getenv("POD_IPS"), ",") {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	if w.Key == "" || len(addresses) == 0 {
		return nil, errors.New("POD_UID and POD_IPS are not set: this program runs only in the chart's witness pod")
	}
	w.Service, _ = netip.ParseAddrPort(net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")))
	resolvConf, _ := os.ReadFile("/etc/resolv.conf") // Windows has none, and the report then shows no test of DNS.
	w.DNS = witness.ClusterDNS(string(resolvConf), os.Getenv("POD_NAMESPACE"))
	var err error
	w.Link, err = witness.PodLink(addresses)
	return w, err
}
