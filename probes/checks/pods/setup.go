package pods

import (
	"context"
	"encoding/json"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
)

// setup is the config that the runtime is running with, as far as it tells. CRI-O tells only its sandbox image.
type setup struct {
	SandboxImage string `json:"sandboxImage"`
	Containerd   struct {
		Default  string                    `json:"defaultRuntimeName"`
		Runtimes map[string]runtimeHandler `json:"runtimes"`
	} `json:"containerd"`
	Registry struct {
		ConfigPath string              `json:"configPath"`
		Mirrors    map[string]struct{} `json:"mirrors"`
	} `json:"registry"`

	pluginDirs []string
	networks   []network
}

type runtimeHandler struct {
	Type        string `json:"runtimeType"`
	Path        string `json:"runtimePath"`
	Snapshotter string `json:"snapshotter"`
	Options     struct {
		BinaryName string `json:"BinaryName"`
	} `json:"options"`
}

// oneSnapshotter reports whether every pod's layers are kept in the same way, whichever handler it chooses.
func (s *setup) oneSnapshotter() bool {
	for _, handler := range s.Containerd.Runtimes {
		if handler.Snapshotter != s.Containerd.Runtimes[s.Containerd.Default].Snapshotter {
			return false
		}
	}
	return true
}

// network is a CNI config list.
type network struct {
	Name    string `json:"name"`
	Plugins []struct {
		Type string `json:"type"`
		IPAM ipam   `json:"ipam"`
	} `json:"plugins"`
}

func (c *checks) readSetup(ctx context.Context) (*setup, error) {
	return c.setup.Do(ctx, func() (*setup, error) {
		return cri.Ask(context.WithoutCancel(ctx), c.Runtime, func(ctx context.Context, conn *cri.Connection) (*setup, error) {
			answer, err := conn.Runtime.Status(ctx, &runtimeapi.StatusRequest{Verbose: true})
			return parseSetup(answer.GetInfo()), err
		})
	})
}

// parseSetup keeps what it can read: a part that another runtime words differently is then not judged.
func parseSetup(info map[string]string) *setup {
	var (
		s   setup
		cni struct {
			PluginDirs []string
			Networks   []struct{ Config struct{ Source string } }
		}
	)
	_ = json.Unmarshal([]byte(info["config"]), &s)
	_ = json.Unmarshal([]byte(info["cniconfig"]), &cni)
	s.pluginDirs = cni.PluginDirs
	for _, loaded := range cni.Networks {
		var n network
		_ = json.Unmarshal([]byte(loaded.Config.Source), &n)
		s.networks = append(s.networks, n)
	}
	return &s
}
