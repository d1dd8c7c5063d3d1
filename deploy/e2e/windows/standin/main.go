//go:build e2e && windows

// Command standin plays the daemons of a Windows node under Wine. Its file name says which.
//
//	dockerd.exe PLATFORM VERSION OS   a Docker engine on its usual pipe
//	containerd.exe                    a CRI runtime on its usual pipe
//	kubelet.exe --healthz-port=N ...  a kubelet's health port
//	hns.exe                           a service that only runs
//	hog.exe PORT                      a holder of one port and many handles
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

func main() {
	args := os.Args[1:]
	switch name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"); name {
	case "dockerd":
		log.Fatal(http.Serve(listenOnPipe("docker_engine"), engine(args[0], args[1], args[2])))
	case "containerd":
		log.Fatal(runtimeServer().Serve(listenOnPipe("containerd-containerd")))
	case "kubelet":
		serveHealth(strings.TrimPrefix(args[0], "--healthz-port="))
	case "hog":
		for range 20_000 {
			must(windows.CreateEvent(nil, 0, 0, nil))
		}
		serveHealth(args[0])
	default:
		if err := svc.Run(name, idle{}); err != nil {
			log.Fatal(err)
		}
	}
}

func serveHealth(port string) {
	listener := must(net.Listen("tcp", "127.0.0.1:"+port))
	fmt.Println("ready")
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok")) })))
}

// held keeps the first connection to a pipe from being collected.
var held []net.Conn

// listenOnPipe uses up the listener's first connection, which under Wine never carries data.
func listenOnPipe(name string) net.Listener {
	path := `\\.\pipe\` + name
	listener := must(winio.ListenPipe(path, nil))
	held = append(held, must(winio.DialPipe(path, nil)))
	fmt.Println("ready")
	return listener
}

type idle struct{}

func (idle) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for request := range requests {
		if request.Cmd == svc.Stop {
			break
		}
		status <- request.CurrentStatus
	}
	return false, 0
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
