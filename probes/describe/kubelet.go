package describe

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"nodevet/probes/description"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
)

// kubeletDefaults gives a key that is left out the same value as one that spells out its default. It has the defaults
// that have been the same since 1.17, and with no value the keys that have a flag and no such default.
const kubeletDefaults = `address=0.0.0.0 cgroupDriver=cgroupfs cgroupsPerQOS=true containerLogMaxFiles=5 containerLogMaxSize=10Mi
cpuCFSQuota=true cpuCFSQuotaPeriod=100ms cpuManagerPolicy=none cpuManagerReconcilePeriod=10s enableControllerAttachDetach=true
enableDebuggingHandlers=true enforceNodeAllocatable=pods evictionPressureTransitionPeriod=5m0s failSwapOn=true fileCheckFrequency=20s
hairpinMode=promiscuous-bridge healthzBindAddress=127.0.0.1 healthzPort=10248 httpCheckFrequency=20s imageGCHighThresholdPercent=85
imageGCLowThresholdPercent=80 imageMinimumGCAge=2m0s makeIPTablesUtilChains=true maxOpenFiles=1000000 maxPods=110 memoryManagerPolicy=None
nodeLeaseDurationSeconds=40 nodeStatusUpdateFrequency=10s oomScoreAdj=-999 podPidsLimit=-1 port=10250 protectKernelDefaults=false
registryBurst=10 registryPullQPS=5 resolvConf=/etc/resolv.conf rotateCertificates=false runtimeRequestTimeout=2m0s seccompDefault=false
serializeImagePulls=true serverTLSBootstrap=false streamingConnectionIdleTimeout=4h0m0s syncFrequency=1m0s topologyManagerPolicy=none
topologyManagerScope=container volumeStatsAggPeriod=1m0s
cgroupRoot= clusterDNS= clusterDomain= containerRuntimeEndpoint= eventBurst= evictionHard= evictionMaxPodGracePeriod= evictionMinimumReclaim=
evictionSoft= evictionSoftGracePeriod= featureGates= kubeAPIBurst= kubeAPIQPS= kubeReserved= kubeReservedCgroup= kubeletCgroups= podCIDR=
podsPerCore= providerID= readOnlyPort= reservedSystemCPUs= staticPodPath= systemCgroups= systemReserved= systemReservedCgroup=
tlsCertFile= tlsCipherSuites= tlsMinVersion= tlsPrivateKeyFile= volumePluginDir=`

// renamedFlags are those whose key is not the flag's own name in camel case.
var renamedFlags = map[string]string{
	"image-gc-high-threshold": "imageGCHighThresholdPercent", "image-gc-low-threshold": "imageGCLowThresholdPercent",
	"minimum-image-ttl-duration": "imageMinimumGCAge", "pod-manifest-path": "staticPodPath", "pod-max-pids": "podPidsLimit",
	"registry-qps": "registryPullQPS", "reserved-cpus": "reservedSystemCPUs", "rotate-server-certificates": "serverTLSBootstrap",
}

// kubelet lays the files, as they are now, and the flags over the defaults. An edit that stops the kubelet shows too.
func (r *Reader) kubelet(ctx context.Context, s *sheet) {
	if _, absent := r.Kubelet.Absence(ctx); absent {
		return
	}
	seen := r.Kubelet.Look(ctx)
	daemon := r.follow(s, seen.Process)
	inputs, err := r.Kubelet.Inputs(ctx)
	if err != nil {
		s.fail(err)
		return
	}
	var newest, started time.Time
	if daemon != nil {
		started = daemon.started
	}
	for _, file := range inputs.Files {
		parsed, from := s.parse(file, parseYAML)
		s.setKubeletFile(parsed, from)
		if from.modified.After(newest) {
			newest = from.modified
		}
	}
	defaults := map[string]string{}
	for pair := range strings.FieldsSeq(kubeletDefaults) {
		key, value, _ := strings.Cut(pair, "=")
		defaults[key] = value
	}
	for _, flags := range inputs.Flags {
		eachFlag(flags.Args, func(name, value string) { s.setKubeletFlag(defaults, name, value, origin{flags.Source, started}) })
	}
	for key, value := range defaults {
		if _, set := s.settings[key]; !set && value != "" {
			s.setPlain(key, value, origin{modified: newest})
		}
	}
	daemon.noteEdits(s)
	version := seen.Settings.Version
	if !version.Known() && !r.Continuous && seen.Process != nil { // That reads the whole program, which the agent need not.
		version = kubelet.VersionOf(r.Host, host.ExecutableOf(seen.Process))
	}
	if version.Known() {
		s.setPlain(description.Version, version.String(), origin{modified: started})
	} else {
		s.setUnread(description.Version, "it is not known")
	}
}

func (s *sheet) setKubeletFile(parsed tree, from origin) {
	delete(parsed, "apiVersion")
	delete(parsed, "kind")
	flatten("", parsed, func(name string, value *string) {
		switch {
		case value == nil:
			s.unset(name)
		case *value == "0s", *value == "" && name != "resolvConf" && name != "enforceNodeAllocatable":
			// kubeadm writes a zero for each duration that it leaves to the kubelet.
		default:
			s.setKubeletValue(name, *value, from)
		}
	})
}

func (s *sheet) setKubeletFlag(keys map[string]string, flag, value string, from origin) {
	flag = strings.ReplaceAll(flag, "_", "-")
	name := "--" + flag
	for key := range keys {
		if strings.EqualFold(key, strings.ReplaceAll(flag, "-", "")) || key == renamedFlags[flag] {
			name = key
		}
	}
	if from.source == "" && name != "--"+flag {
		from.source = "the flag --" + flag
	}
	ofMaps := []string{"evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim", "kubeReserved", "systemReserved", "featureGates"}
	if !slices.Contains(ofMaps, name) {
		s.setKubeletValue(name, value, from)
		return
	}
	if name != "featureGates" { // Only that flag merges with the files' map.
		s.unset(name)
	}
	for pair := range strings.SplitSeq(value, ",") {
		if i := strings.IndexAny(pair, "<="); i > 0 {
			s.setKubeletValue(name+"."+strings.TrimSpace(pair[:i]), strings.TrimSpace(pair[i+1:]), from)
		}
	}
}

func (s *sheet) unset(key string) {
	maps.DeleteFunc(s.settings, func(name string, _ description.Setting) bool { return name == key || strings.HasPrefix(name, key+".") })
}

// setKubeletValue gives 120s and 2m one spelling. A CPU's 100m is no duration.
func (s *sheet) setKubeletValue(name, value string, from origin) {
	if d, err := time.ParseDuration(value); err == nil && value != "0" && !strings.HasSuffix(name, ".cpu") {
		value = d.String()
	}
	s.set(name, value, from)
}
