package kubelet

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"k8s.io/client-go/util/cert"
	"k8s.io/utils/cpuset"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// hostFit holds valid settings to the host that they must start on: its files, its CPUs and the kubelet's checkpoints.
type hostFit struct {
	resolver
	config *configuration
	next   *NextStart
}

func (r resolver) meetHost(c *configuration, next *NextStart) {
	if !next.Joined || next.Settings.Assumed {
		return
	}
	fit := hostFit{r, c, next}
	fit.checkNamedFiles()
	fit.checkKubeconfig()
	if runtime.GOOS == string(health.Linux) {
		fit.checkCPUs()
		fit.checkMemory()
	}
}

func (f hostFit) obstruct(remedy, format string, args ...any) {
	f.next.Obstacles = append(f.next.Obstacles, Obstacle{Err: fmt.Errorf(format, args...), Remedy: remedy})
}

// need records a file that the kubelet must find, and returns what it holds. It returns nil for one that it cannot judge.
func (f hostFit) need(file, namer string) []byte {
	// A kubelet in a container, as in RKE1 or Talos, has files of its own, which show only while it runs.
	if file = f.locate(file); file == "" || f.generated(file) || strings.HasPrefix(file, "/proc/") {
		return nil
	}
	f.next.Needs = append(f.next.Needs, file)
	info, err := f.host.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		f.obstruct("restore that file, or correct the setting", "%s is %s, which does not exist", namer, file)
		return nil
	}
	var data []byte
	if err == nil && info.Mode().IsRegular() {
		data, err = f.host.ReadFile(file)
		data = append([]byte{}, data...)
	}
	if f.next.Err = cmp.Or(f.next.Err, err); err != nil {
		return nil
	}
	return data
}

// named returns the file that a key names, what that holds, and words for the key. Only in --config does a path count from the file.
func (f hostFit) named(key string) (file string, data []byte, namer string) {
	file, source := f.config.given.Text(key)
	if namer = source + ": " + key; strings.HasPrefix(key, "--") {
		namer = source
	}
	if file != "" && !isRooted(file) && source == f.locate(f.config.configFile) {
		file = filepath.Join(filepath.Dir(source), file)
	}
	return file, f.need(file, namer), namer
}

func (f hostFit) checkNamedFiles() {
	if file, data, namer := f.named("authentication.x509.clientCAFile"); data != nil {
		if _, err := cert.ParseCertsPEM(data); err != nil {
			f.obstruct("restore that file", "%s is %s, which holds no certificate", namer, file)
		}
	}
	if !f.config.given.On("serverTLSBootstrap") {
		certFile, certificate, _ := f.named("tlsCertFile")
		keyFile, key, _ := f.named("tlsPrivateKeyFile")
		f.checkPair(certFile, keyFile, certificate, key)
	}
	if file, _, _ := f.named("--image-credential-provider-config"); file != "" {
		f.named("--image-credential-provider-bin-dir")
	}
	// Without it the kubelet starts, but no pod does.
	f.named("resolvConf")
}

func (f hostFit) checkPair(certFile, keyFile string, certificate, key []byte) {
	if certificate == nil || key == nil {
		return
	}
	if _, err := tls.X509KeyPair(certificate, key); err != nil {
		f.obstruct("restore the two, or issue a new certificate", "%s is no certificate for the key in %s", certFile, keyFile)
	}
}

// checkKubeconfig leaves a kubelet that can bootstrap alone, since that writes a new kubeconfig.
func (f hostFit) checkKubeconfig() {
	path := f.next.Settings.Kubeconfig
	bootstrap := f.next.Settings.bootstrapKubeconfig
	if bootstrap != "" && !missing(f.host, bootstrap) || missing(f.host, path) || f.need(path, "--kubeconfig") == nil {
		return
	}
	config, err := loadKubeconfig(f.host, path)
	if err != nil || config.Contexts[config.CurrentContext] == nil || config.Clusters[config.Contexts[config.CurrentContext].Cluster] == nil {
		f.obstruct("restore that file, or join the node again", "%s is not a valid kubeconfig", path)
		return
	}
	beside := func(file, key string, embedded []byte) (string, []byte) {
		if len(embedded) > 0 {
			return path, embedded
		} else if file != "" && !isRooted(file) {
			file = filepath.Join(filepath.Dir(path), file)
		}
		return file, f.need(file, path+": "+key)
	}
	current := config.Contexts[config.CurrentContext]
	cluster := config.Clusters[current.Cluster]
	beside(cluster.CertificateAuthority, "certificate-authority", cluster.CertificateAuthorityData)
	if user := config.AuthInfos[current.AuthInfo]; user != nil {
		certFile, certificate := beside(user.ClientCertificate, "client-certificate", user.ClientCertificateData)
		keyFile, key := certFile, certificate
		if user.ClientKey != user.ClientCertificate || user.ClientKey == "" {
			keyFile, key = beside(user.ClientKey, "client-key", user.ClientKeyData)
		}
		f.checkPair(certFile, keyFile, certificate, key)
	}
}

// checkpoint is what the CPU manager and the memory manager keep across restarts.
type checkpoint struct {
	Policy   string          `json:"policyName"`
	Shared   string          `json:"defaultCpuSet"`
	Assigned json.RawMessage `json:"entries"`

	path string
}

func (c checkpoint) remedy() string {
	return "drain the node, and run `rm " + words.Shell(c.path) + "` just before the kubelet restarts"
}

// checkpoint reads a manager's state, and reports whether it was written under the policy that the key asks for.
func (f hostFit) checkpoint(name, key, usual string) (state checkpoint, fits bool) {
	state.path = filepath.Join(f.next.Settings.RootDir, name)
	data, err := f.host.ReadFile(state.path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.next.Err = cmp.Or(f.next.Err, err)
		}
		return state, false
	}
	policy, source := f.config.given.Text(key)
	switch policy = cmp.Or(policy, usual); {
	case json.Unmarshal(data, &state) != nil:
		f.obstruct(state.remedy(), "%s is damaged", state.path)
	case state.Policy != "" && state.Policy != policy:
		f.obstruct("undo that change, or "+state.remedy(), "%s: %s is %s, but %s was written under the policy %s",
			cmp.Or(source, defaultsSource), key, words.Clip(policy, 64), state.path, words.Clip(state.Policy, 64))
	default:
		return state, true
	}
	return state, false
}

func (f hostFit) checkCPUs() {
	state, fits := f.checkpoint("cpu_manager_state", "cpuManagerPolicy", "none")
	text, _ := f.host.ReadText("/sys/devices/system/cpu/online")
	online, _ := cpuset.Parse(strings.TrimSpace(text))
	reserved, _ := cpuset.Parse(f.config.ReservedSystemCPUs)
	policy, source := f.config.given.Text("cpuManagerPolicy")
	switch {
	case policy == "static" && reserved.IsEmpty() && f.next.Settings.ReservedMilliCPU == 0:
		f.obstruct("", "%s: cpuManagerPolicy is static, which needs reservedSystemCPUs, or some cpu in kubeReserved or systemReserved", source)
	case online.IsEmpty():
	case !reserved.IsSubsetOf(online):
		f.obstruct("", "%v", f.config.wrong("reservedSystemCPUs", "is %s, and this host's CPUs are %s", reserved, online))
	case f.next.Settings.ReservedMilliCPU > int64(online.Size())*1000:
		f.obstruct("reserve less", "kubeReserved and systemReserved set aside more than this host's %s", words.Count(online.Size(), "CPU"))
	case fits && policy == "static":
		f.checkCPUSets(state, online, reserved)
	}
}

// checkCPUSets finds a checkpoint from before CPUs were added, removed or reserved.
func (f hostFit) checkCPUSets(state checkpoint, online, reserved cpuset.CPUSet) {
	shared, _ := cpuset.Parse(state.Shared)
	var pods map[string]map[string]string
	if shared.IsEmpty() || len(state.Assigned) > 0 && json.Unmarshal(state.Assigned, &pods) != nil {
		return
	}
	known := shared
	for _, containers := range pods {
		for _, text := range containers {
			assigned, _ := cpuset.Parse(text)
			known = known.Union(assigned)
		}
	}
	strict, _ := strconv.ParseBool(f.config.given.Entries("cpuManagerPolicyOptions")["strict-cpu-reservation"])
	if strict {
		online = online.Difference(reserved)
	}
	switch {
	case strict && reserved.IsEmpty(): // The kubelet picks them by the topology.
	case !known.Equals(online):
		f.obstruct(state.remedy(), "%s was written for the CPUs %s, and pods will have %s", state.path, known, online)
	case !strict && !reserved.IsSubsetOf(shared):
		f.obstruct(state.remedy(), "%s has given pods some of the CPUs that are now reserved, %s", state.path, reserved)
	}
}

func (f hostFit) checkMemory() {
	if f.version.AtLeast(22) {
		f.checkpoint("memory_manager_state", "memoryManagerPolicy", "None")
	}
	settings := f.next.Settings
	if memory, err := f.host.Memory(); err == nil && memory.Total > 0 {
		if aside := settings.ReservedMemory + settings.Hard[health.MemoryAvailable].Quantity; aside > memory.Total {
			f.obstruct("reserve less", "kubeReserved, systemReserved and evictionHard set aside %s of this host's %s of memory", words.Bytes(aside), words.Bytes(memory.Total))
		}
	}
}
