package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"sigs.k8s.io/yaml"

	"nodevet/probes/health"
)

// hostLayer is one file of testdata/hosts, or a change to it. A null removes what an earlier layer has.
type hostLayer struct {
	Processes map[int]*struct {
		// Title is a command line that the process has overwritten with one word.
		Name, Command, Title, Service string
	}
	Socket     string
	Interfaces []string
	Files      map[string]*string
	Links      map[string]string
}

type fixtureHost struct {
	t    *testing.T
	root string
}

// buildHost lays changes over a profile's stock node. Every file is older than the processes.
func buildHost(t *testing.T, profile, changes string) fixtureHost {
	t.Helper()
	// The name is short because a socket's path may not pass 108 bytes.
	root, err := os.MkdirTemp("", "host") //nolint:usetesting // See above.
	h := fixtureHost{t, root}
	h.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	health := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(health.Close)
	port := health.URL[strings.LastIndex(health.URL, ":")+1:]

	var layout hostLayer
	for _, text := range []string{h.readLayer("linux"), h.readLayer(profile), changes} {
		var layer hostLayer
		h.must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "HEALTHZ", port)), &layer))
		layout = hostLayer{
			merged(layout.Processes, layer.Processes), cmp.Or(layer.Socket, layout.Socket), append(layout.Interfaces, layer.Interfaces...),
			merged(layout.Files, layer.Files), layer.Links,
		}
	}
	h.writeProcesses(layout)
	for name, content := range layout.Files {
		if content != nil {
			h.write(name, h.expand(*content))
		}
	}
	h.write("/proc/1/net/dev", "Inter-|\n face |\n"+strings.Join(layout.Interfaces, ": 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n")+": 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n")
	old := time.Now().Add(-48 * time.Hour)
	h.must(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error { return cmp.Or(err, os.Chtimes(path, old, old)) }))
	for name, target := range layout.Links {
		h.must(os.Symlink(target, h.prepare(name)))
	}
	h.connectLogs(layout)
	if layout.Socket != "" {
		h.serveRuntime(layout.Socket)
	}
	return h
}

func merged[K comparable, V any](earlier, later map[K]V) map[K]V {
	all := map[K]V{}
	maps.Copy(all, earlier)
	maps.Copy(all, later)
	return all
}

func (h fixtureHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h fixtureHost) readLayer(name string) string {
	text, err := os.ReadFile("testdata/hosts/" + name + ".yaml")
	h.must(err)
	return string(text)
}

func (h fixtureHost) prepare(name string) string {
	local := filepath.Join(h.root, name)
	h.must(os.MkdirAll(filepath.Dir(local), 0o750))
	return local
}

func (h fixtureHost) write(name, content string) {
	h.must(os.WriteFile(h.prepare(name), []byte(content), 0o600))
}

func (h fixtureHost) writeProcesses(layout hostLayer) {
	for pid, p := range layout.Processes {
		if p == nil {
			continue
		}
		dir := fmt.Sprintf("/proc/%d/", pid)
		h.write(dir+"comm", p.Name+"\n")
		h.write(dir+"cmdline", cmp.Or(p.Title, strings.ReplaceAll(p.Command, " ", "\x00"))+"\x00")
		h.write(dir+"environ", "")
		h.write(dir+"status", fmt.Sprintf("Name:\t%s\nNSpid:\t%d\n", p.Name, pid))
		h.write(dir+"stat", fmt.Sprintf("%d (%s) S 1%s 1000 0 0\n", pid, p.Name, strings.Repeat(" 0", 17)))
		if p.Service != "" {
			h.write(dir+"cgroup", "0::/system.slice/"+p.Service+".service\n")
		}
	}
}

// connectLogs gives each daemon an empty log. A systemd with that file alone would be a frozen one.
func (h fixtureHost) connectLogs(layout hostLayer) {
	for pid, p := range layout.Processes {
		if p != nil && pid != 1 {
			log := fmt.Sprintf("/var/log/%d.log", pid)
			h.write(log, "")
			h.must(os.Symlink(log, h.prepare(fmt.Sprintf("/proc/%d/fd/2", pid))))
		}
	}
}

// expand fills in a file that stands for a kubeconfig or a certificate.
func (h fixtureHost) expand(content string) string {
	switch fields := append(strings.Fields(content), "", "", ""); fields[0] {
	case "KUBECONFIG":
		return "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n" +
			"clusters: [{name: a, cluster: {server: 'https://api.example.test'}}]\nusers: [{name: a, user: {client-certificate: '" + fields[1] + "'}}]\n"
	case "CERTIFICATE":
		days, err := strconv.Atoi(fields[2])
		h.must(err)
		key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
		template := &x509.Certificate{Subject: pkix.Name{CommonName: fields[1]}, NotBefore: time.Now().AddDate(0, 0, -10), NotAfter: time.Now().AddDate(0, 0, days)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		h.must(err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	default:
		return content
	}
}

// idleRuntime is a healthy runtime with no pods.
type idleRuntime struct {
	runtimeapi.UnimplementedRuntimeServiceServer
}

func (idleRuntime) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "containerd", RuntimeVersion: "2.1.0"}, nil
}

func (idleRuntime) Status(context.Context, *runtimeapi.StatusRequest) (*runtimeapi.StatusResponse, error) {
	return &runtimeapi.StatusResponse{Status: &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{
		{Type: runtimeapi.RuntimeReady, Status: true}, {Type: runtimeapi.NetworkReady, Status: true},
	}}}, nil
}

func (idleRuntime) ListPodSandbox(context.Context, *runtimeapi.ListPodSandboxRequest) (*runtimeapi.ListPodSandboxResponse, error) {
	return &runtimeapi.ListPodSandboxResponse{}, nil
}

func (idleRuntime) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	return &runtimeapi.ListContainersResponse{}, nil
}

func (h fixtureHost) serveRuntime(socket string) {
	listener, err := net.Listen("unix", h.prepare(socket))
	h.must(err)
	server := grpc.NewServer()
	runtimeapi.RegisterRuntimeServiceServer(server, idleRuntime{})
	go func() { _ = server.Serve(listener) }()
	h.t.Cleanup(server.Stop)
}

func (h fixtureHost) report(command string) health.Report {
	h.t.Helper()
	var out, errOut bytes.Buffer
	_ = run(h.t.Context(), append(strings.Fields(command), "--host-root", h.root, "-o", "json"), nil, &out, &errOut)
	var report health.Report
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		h.t.Fatalf("%s: %v: %s", command, err, &errOut)
	}
	return report
}
