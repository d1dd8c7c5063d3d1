package windows

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonNoNetwork health.Reason = "HNSNetworkMissing"
	reasonBadConfig health.Reason = "CNIConfigInvalid"
)

// needsNetwork reports whether a plugin only joins a network that its daemon made. Others make it for the first pod.
func needsNetwork(plugin string) bool {
	return slices.Contains([]string{"calico", "flannel", "win-bridge", "win-overlay"}, plugin)
}

type cniConfig struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Plugins []struct {
		Type string `json:"type"`
	} `json:"plugins"`
}

type hnsNetwork struct {
	Name, Type string
	Subnets    []struct{ GatewayAddress string }
}

// Network is the check windows.network.
func Network(env *node.Env) health.Check {
	return health.Check{
		ID: networkID, Area: health.Runtime, Pace: health.Steady, Stage: health.AfterJoin, OS: health.Windows,
		Problems: health.Problems{{Reason: reasonNoNetwork, Repair: health.Reboot}},
		Reads:    "the first CNI config, and the Host Network Service's networks",
		Why:      "A restart can lose the HNS network while its config remains, so the node is Ready and every pod sticks in ContainerCreating.",
		Run:      checksOf(env).network,
	}
}

func (c checks) network(ctx context.Context) health.Result {
	file, text, err := c.firstCNIConfig()
	if err != nil {
		return health.Unreadable("the CNI config", err)
	}
	if file == "" {
		return health.Skipped("there is no CNI config in %s", strings.Join(c.Profile.Windows.CNIDirs, " or "))
	}
	name, plugin, err := parseCNIConfig(text)
	if err != nil {
		return health.Warned(reasonBadConfig, "%s is not a CNI config: %v", file, err).
			WithRemedy("fix or remove it: the runtime takes the first file in that directory").WithFacts(health.Facts{Path: file})
	}
	networks, err := c.networks(ctx)
	if err != nil {
		return health.Unreadable("the HNS networks", err)
	}
	facts := health.Facts{Path: file, Wanted: name}
	for _, network := range networks {
		facts.Items = append(facts.Items, network.Name)
	}
	return c.judgeNetwork(fmt.Sprintf("the HNS network %q, which %s names,", name, file), name, plugin, networks).WithFacts(facts)
}

func (c checks) judgeNetwork(subject, name, plugin string, networks []hnsNetwork) health.Result {
	switch i := slices.IndexFunc(networks, func(n hnsNetwork) bool { return strings.EqualFold(n.Name, name) }); {
	case i >= 0:
		return health.Passed("%s exists (%s)", subject, networks[i].Type)
	case !needsNetwork(plugin):
		return health.Skipped("%s does not exist yet; the %s plugin may make it for the first pod", subject, plugin)
	case c.machine.Booting():
		return health.Warned(health.ReasonStarting, "the host has just booted, and %s is not back yet", subject)
	default:
		return health.Failed(reasonNoNetwork, "%s does not exist, so no pod can get an address", subject).
			WithRemedy("restart the pod or service that runs %s on this node, which makes the network; `Get-HnsNetwork` lists what there is", plugin)
	}
}

// firstCNIConfig returns the file that the runtime uses. Its name is empty when there is none.
func (c checks) firstCNIConfig() (file, text string, err error) {
	for _, dir := range c.Profile.Windows.CNIDirs {
		entries, err := c.Host.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", err
		}
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(entry.Name())) {
				file = filepath.Join(dir, entry.Name())
				text, err = c.Host.ReadText(file)
				return file, text, err
			}
		}
	}
	return "", "", nil
}

func parseCNIConfig(text string) (network, plugin string, err error) {
	var config cniConfig
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return "", "", err
	}
	if config.Name == "" {
		return "", "", errors.New("it names no network")
	}
	if len(config.Plugins) > 0 {
		config.Type = config.Plugins[0].Type
	}
	return config.Name, words.Clip(config.Type, 64), nil
}

// networks asks only a service that runs, since a request would start it. One that does not run has no networks up.
func (c checks) networks(ctx context.Context) ([]hnsNetwork, error) {
	services, err := c.machine.Services(ctx, networkService)
	if err != nil || services[0].State != host.ServiceRunning {
		return nil, err
	}
	text, err := c.machine.AskHNS("/networks/")
	if err != nil {
		return nil, err
	}
	return parseNetworks(text)
}

func parseNetworks(text string) ([]hnsNetwork, error) {
	var answer struct {
		Success bool
		Error   string
		Output  []hnsNetwork
	}
	if err := json.Unmarshal([]byte(text), &answer); err != nil {
		return nil, err
	}
	if !answer.Success {
		return nil, errors.New(cmp.Or(answer.Error, "HNS gives no reason"))
	}
	return answer.Output, nil
}
