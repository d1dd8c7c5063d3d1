package schema

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/cpuset"

	"nodevet/probes/words"
)

func (j *judge) checkRanges() {
	const port, most = math.MaxUint16, math.MaxInt32
	for _, limit := range []struct {
		keys        string
		least, most float64
	}{
		{"port", 1, port}, {"healthzPort readOnlyPort", 0, port},
		{"maxPods podsPerCore eventBurst eventRecordQPS kubeAPIBurst kubeAPIQPS registryBurst registryPullQPS", 0, most},
		{"nodeLeaseDurationSeconds maxParallelImagePulls containerLogMaxWorkers", 1, most}, {"containerLogMaxFiles", 2, most},
		{"imageGCHighThresholdPercent imageGCLowThresholdPercent", 0, 100}, {"iptablesDropBit iptablesMasqueradeBit", 0, 31},
		{"nodeStatusMaxImages", -1, most}, {"oomScoreAdj", -1000, 1000}, {"maxOpenFiles", 0, math.MaxInt64}, {"memoryThrottlingFactor", 0, 1},
	} {
		for key := range strings.FieldsSeq(limit.keys) {
			switch number, _ := j.values[key].is.(float64); {
			case !j.has(key) || number >= limit.least && number <= limit.most:
			case limit.most >= most && number < limit.least:
				j.wrong(key, "is %v, and must be at least %v", number, limit.least)
			default:
				j.wrong(key, "is %v, and must be from %v to %.0f", number, limit.least, limit.most)
			}
		}
	}
	for _, limit := range []struct {
		key   string
		least time.Duration
	}{
		{"syncFrequency", time.Nanosecond}, {"containerLogMonitorInterval", 3 * time.Second}, {"crashLoopBackOff.maxContainerRestartPeriod", time.Second},
		{"imageMaximumGCAge", cmp.Or(j.duration("imageMinimumGCAge"), 2*time.Minute) + time.Nanosecond},
		{"shutdownGracePeriod", time.Second}, {"shutdownGracePeriodCriticalPods", time.Second},
	} {
		if j.has(limit.key) && j.duration(limit.key) < limit.least {
			j.wrong(limit.key, "is %s, and must be more than %s", j.duration(limit.key), limit.least.Truncate(time.Second))
		}
	}
}

func (j *judge) checkChoices() {
	for _, choice := range []struct {
		key, valid string
		from       uint
	}{
		{"hairpinMode", "promiscuous-bridge hairpin-veth none", 0}, {"authorization.mode", "Webhook AlwaysAllow", 0},
		{"cpuManagerPolicy", "none static", 0}, {"memoryManagerPolicy", "None Static BestEffort", 22},
		{"topologyManagerPolicy", "none best-effort restricted single-numa-node", 18}, {"topologyManagerScope", "container pod", 0},
		{"configMapAndSecretChangeDetectionStrategy", "Watch Cache Get", 0}, {"logging.format", "text json", 0},
		{"tlsMinVersion", "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13", 0}, {"memorySwap.swapBehavior", "NoSwap LimitedSwap", 30},
		{"--container-runtime", "remote", 24}, {"showHiddenMetricsForVersion", fmt.Sprintf("1.%d", j.minor-1), 0},
	} {
		text, _ := j.Text(choice.key)
		if valid := strings.Fields(choice.valid); j.has(choice.key) && j.minor >= choice.from && text != "" && !slices.Contains(valid, text) {
			j.wrong(choice.key, "is %q, and must be %s", words.Clip(text, 64), strings.Join(valid, " or "))
		}
	}
	for _, format := range []struct {
		key, wanted string
		valid       func(string) bool
	}{
		{"containerLogMaxSize", "a quantity such as 10Mi", parses(resource.ParseQuantity)},
		{"reservedSystemCPUs", "a list of CPUs such as 0-1,4", parses(cpuset.Parse)},
		{"address", "an IP address", parses(netip.ParseAddr)},
	} {
		if text, _ := j.Text(format.key); j.has(format.key) && text != "" && !format.valid(text) && (format.key != "address" || j.values[format.key].ofFlag) {
			j.wrong(format.key, "is %q, and must be %s", words.Clip(text, 64), format.wanted)
		}
	}
	j.checkItems("tlsCipherSuites", "cipher suite", isCipherSuite)
	j.checkItems("allowedUnsafeSysctls", "sysctl that a pod can have to itself", func(name string) bool {
		return slices.ContainsFunc([]string{"kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.", "net."}, func(prefix string) bool {
			return strings.HasPrefix(strings.ReplaceAll(name, "/", "."), prefix)
		})
	})
}

func parses[T any](parse func(string) (T, error)) func(string) bool {
	return func(text string) bool { _, err := parse(text); return err == nil }
}

func (j *judge) checkItems(key, noun string, valid func(string) bool) {
	for _, item := range j.items(key) {
		if text := fmt.Sprint(item); !valid(text) {
			j.wrong(key, "has %q, which is no %s", words.Clip(text, 64), noun)
		}
	}
}

func isCipherSuite(name string) bool {
	return slices.ContainsFunc(append(tls.CipherSuites(), tls.InsecureCipherSuites()...), func(suite *tls.CipherSuite) bool {
		return suite.Name == name || strings.HasSuffix(name, "_POLY1305") && suite.Name == name+"_SHA256"
	})
}

// checkFeatures finds a key whose feature gate is off.
func (j *judge) checkFeatures() {
	for _, feature := range [][2]string{
		{"serverTLSBootstrap", "RotateKubeletServerCertificate"}, {"shutdownGracePeriod", "GracefulNodeShutdown"},
		{"shutdownGracePeriodByPodPriority", "GracefulNodeShutdownBasedOnPodPriority"}, {"memorySwap.swapBehavior", "NodeSwap"},
		{"crashLoopBackOff.maxContainerRestartPeriod", "KubeletCrashLoopBackOffMax"}, {"enableSystemLogQuery", "NodeLogQuery"},
		{"imageMaximumGCAge", "ImageMaximumGCAge"}, {"imagePullCredentialsVerificationPolicy", "KubeletEnsureSecretPulledImages"},
		{"seccompDefault", "SeccompDefault"}, {"defaultPodSysctls", "DefaultPodSysctls"}, {"cpuCFSQuotaPeriod", "CustomCPUCFSQuotaPeriod"},
	} {
		key, gate := feature[0], feature[1]
		harmless := j.values[key].is == any(false) || key == "cpuCFSQuotaPeriod" && (j.duration(key) == 100*time.Millisecond || j.minor < 20)
		if j.has(key) && !harmless && !j.enabled(gate) {
			j.wrong(key, "needs the feature gate %s, which is off", gate)
		}
	}
}

func (j *judge) checkConflicts() {
	pulls, _ := j.values["maxParallelImagePulls"].is.(float64)
	off := func(key string) bool { return j.values[key].is == any(false) }
	for _, conflict := range []struct {
		key   string
		holds bool
		text  string
	}{
		{"maxParallelImagePulls", pulls > 1 && j.On("serializeImagePulls"), "is above 1, so serializeImagePulls must be false"},
		{"shutdownGracePeriodByPodPriority", j.has("shutdownGracePeriod"), "cannot be used with shutdownGracePeriod"},
		{"enableSystemLogQuery", j.On("enableSystemLogQuery") && off("enableSystemLogHandler"), "needs enableSystemLogHandler"},
		{"runOnce", j.On("runOnce") && j.minor >= 32, "is refused from 1.32"},
		{"--exit-on-lock-contention", j.On("--exit-on-lock-contention") && !j.has("--lock-file"), "needs --lock-file"},
		{"tlsCertFile", !j.has("tlsPrivateKeyFile") && !j.On("serverTLSBootstrap"), "needs tlsPrivateKeyFile"},
		{"tlsPrivateKeyFile", !j.has("tlsCertFile") && !j.On("serverTLSBootstrap"), "needs tlsCertFile"},
		{"memoryManagerPolicy", j.values["memoryManagerPolicy"].is == any("Static") && !j.has("reservedMemory") && j.minor >= 22, "is Static, which needs reservedMemory"},
	} {
		if conflict.holds && j.has(conflict.key) && j.values[conflict.key].is != any("") {
			j.wrong(conflict.key, "%s", conflict.text)
		}
	}
}

// checkRegistration judges the labels and the taints that the kubelet gives a new Node. It does so at every start.
func (j *judge) checkRegistration() {
	labels := j.Entries("--node-labels")
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		switch {
		case !mayLabelItself(name):
			j.wrong("--node-labels", "has %s, which a kubelet may not give its own Node", words.Clip(name, 320))
		case j.minor >= 22 && len(validation.IsQualifiedName(name))+len(validation.IsValidLabelValue(labels[name])) > 0:
			j.wrong("--node-labels", "has %s, whose name or value is not valid in a label", words.Clip(name, 320))
		}
	}
	for _, item := range j.items("registerWithTaints") {
		var effect any
		if taint, inFile := item.(map[string]any); inFile {
			effect = taint["effect"]
		} else if _, text, found := strings.Cut(fmt.Sprint(item), ":"); found {
			effect = text
		}
		if j.has("registerWithTaints") && effect != nil && !slices.Contains([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, fmt.Sprint(effect)) {
			j.wrong("registerWithTaints", "has an effect other than NoSchedule, PreferNoSchedule or NoExecute")
		}
	}
}

func mayLabelItself(label string) bool {
	namespace, _, _ := strings.Cut(label, "/")
	within := func(domain string) bool { return strings.HasSuffix("."+namespace, "."+domain) }
	return namespace == label || !within("kubernetes.io") && !within("k8s.io") || within("kubelet.kubernetes.io") || within("node.kubernetes.io") ||
		slices.Contains(strings.Fields(`kubernetes.io/hostname kubernetes.io/os kubernetes.io/arch topology.kubernetes.io/zone
			topology.kubernetes.io/region beta.kubernetes.io/os beta.kubernetes.io/arch beta.kubernetes.io/instance-type
			failure-domain.beta.kubernetes.io/zone failure-domain.beta.kubernetes.io/region`), label)
}

func (j *judge) checkCPUOptions() {
	const key = "cpuManagerPolicyOptions"
	policy, _ := j.Text("cpuManagerPolicy")
	valid := strings.Fields(`full-pcpus-only distribute-cpus-across-numa align-by-socket distribute-cpus-across-cores
		strict-cpu-reservation prefer-align-cpus-by-uncorecache`)
	for _, name := range slices.Sorted(maps.Keys(j.Entries(key))) {
		switch {
		case !j.has(key) || runtime.GOOS != "linux":
		case policy != "static":
			j.wrong(key, "needs cpuManagerPolicy to be static")
			return
		case !slices.Contains(valid, name) && j.minor <= 34:
			j.wrong(key, "has an %v", words.Unknown("option", name, valid))
		}
	}
}
