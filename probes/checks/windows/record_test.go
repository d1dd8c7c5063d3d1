package windows

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

// record is a Windows host, as a file in testdata has it.
type record struct {
	Release            release
	Elevated, Desktop  bool
	Booting            bool
	Locale, TimeSource string
	Containers         *bool
	PendingRestart     []string
	Memory             host.Memory
	Paths              []string
	Services           []host.Service
	Processes          []host.Process
	Adapters           []adapter
	HNS                string
	Engine             *docker.Engine
	RuntimeService     string
	CNI                map[string]string

	denied bool
}

func load(t *testing.T, name string) *record {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	r := &record{}
	if err := yaml.UnmarshalStrict(data, r); err != nil {
		t.Fatal(err)
	}
	return r
}

// set replaces or adds a service.
func (r *record) set(service host.Service) {
	r.Services = append([]host.Service{service}, r.Services...)
}

// results runs every check of a stage, on any operating system.
func (r *record) results(t *testing.T, profileName string, stage health.Stage) map[health.ID]health.Result {
	t.Helper()
	fixture := hosttest.New(t)
	profile, _, err := distro.Choose(profileName, fixture.Host)
	if err != nil {
		t.Fatal(err)
	}
	profile.Windows.CNIDirs = []string{"/absent", "/cni"}
	for name, text := range r.CNI {
		fixture.Write(hosttest.Files{"/cni/" + name: text})
	}
	env := nodetest.OpenAs(t, fixture.Host, profile, node.Options{Stage: stage})
	node.Shared(env, func(*node.Env) facts {
		return facts{replay{r}, replay{r}.engine, func(context.Context) string { return r.RuntimeService }}
	})
	results := map[health.ID]health.Result{}
	for _, check := range env.Bind(
		Version, Administrator, Containers, PendingRestart, Clock, HostServices, RuntimeService, KubeletService, Network, DockerMode,
		Memory, Locale, Interfaces, DockerPipe,
	) {
		if check.OS = ""; check.Stage == health.Always || check.Stage == stage {
			results[check.ID] = health.Render((&runner.Runner{Check: check}).Once(t.Context()))
		}
	}
	return results
}

// replay is the machine that a record describes.
type replay struct{ r *record }

func (m replay) err() error {
	if m.r.denied {
		return fs.ErrPermission
	}
	return nil
}

func (m replay) Release() (release, error)         { return m.r.Release, m.err() }
func (m replay) Elevated() bool                    { return m.r.Elevated }
func (m replay) Desktop() bool                     { return m.r.Desktop }
func (m replay) Booting() bool                     { return m.r.Booting }
func (m replay) Locale() (string, error)           { return m.r.Locale, m.err() }
func (m replay) TimeSource() string                { return m.r.TimeSource }
func (m replay) PendingRestart() ([]string, error) { return m.r.PendingRestart, m.err() }
func (m replay) Adapters() ([]adapter, error)      { return m.r.Adapters, m.err() }
func (m replay) AskHNS(string) (string, error)     { return m.r.HNS, m.err() }
func (m replay) Exists(path string) bool           { return slices.Contains(m.r.Paths, path) }

func (m replay) Memory() (host.Memory, error) { return m.r.Memory, m.err() }

func (m replay) ContainersFeature() (bool, error) {
	if m.r.Containers == nil {
		return false, fs.ErrNotExist
	}
	return *m.r.Containers, m.err()
}

func (m replay) Services(_ context.Context, names ...string) ([]host.Service, error) {
	services := make([]host.Service, len(names))
	for i, name := range names {
		services[i] = host.Service{Name: name, State: host.ServiceMissing}
		if j := slices.IndexFunc(m.r.Services, func(s host.Service) bool { return s.Name == name }); j >= 0 {
			services[i] = m.r.Services[j]
		}
	}
	return services, m.err()
}

func (m replay) FindProcesses(names ...string) ([]host.Process, error) {
	return slices.DeleteFunc(slices.Clone(m.r.Processes), func(p host.Process) bool { return !slices.Contains(names, p.Name) }), nil
}

func (m replay) engine(context.Context) (docker.Engine, error) {
	if m.r.Engine == nil {
		return docker.Engine{}, docker.ErrNoDocker
	}
	return *m.r.Engine, nil
}
