//go:build e2e && linux

package causes

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

var tenantSeeds = flag.Int("tenant-seeds", 1, "how many seeds of restricted pods to try")

// variation is more fields for a restricted pod, in YAML's flow style. A seed picks one choice from each <a|b>, and
// replaces $TEXT with words that would blame the node.
type variation struct{ metadata, spec, podSecurity, container, security string }

var variations = []variation{
	{container: `image: <"localhost/none:1"|"localhost/busybox:none"|"localhost:1/a">, imagePullPolicy: <Always|IfNotPresent>`, spec: `imagePullSecrets: [{name: none}]`},
	{container: `command: [<"$TEXT"|"/$TEXT"|/etc>], args: ["$TEXT"]`},
	{container: `workingDir: <"/bin/sh/$TEXT"|"/proc/$TEXT">, terminationMessagePath: "/$TEXT", terminationMessagePolicy: FallbackToLogsOnError`},
	{container: `terminationMessagePath: </bin|/proc/self/x>, stdin: true, stdinOnce: true, tty: true`},
	{container: `env: [{name: A, value: "<\0$TEXT|$TEXT\0>"}]`},
	{container: `envFrom: [{secretRef: {name: binary}}]`},
	{container: `envFrom: [{secretRef: {name: nul}}]`},
	{container: `resources: {limits: {memory: 512m}}`},
	{container: `resources: {limits: {memory: <8Ki|100Ki|1Mi>}}, resizePolicy: [{resourceName: memory, restartPolicy: NotRequired}]`},
	{spec: `resources: {limits: {memory: <4Ki|300Ki>}}`},
	{container: `resources: {limits: {cpu: <9P|200M>}, requests: {cpu: 0}}`},
	{container: `lifecycle: {postStart: {exec: {command: ["$TEXT"]}}, preStop: {exec: {command: ["$TEXT"]}}}`},
	{
		container: `livenessProbe: {exec: {command: ["$TEXT"]}}, readinessProbe: {exec: {command: ["$TEXT"]}}, startupProbe: {exec: {command: ["$TEXT"]}}, ` +
			`ports: [{containerPort: <1|65535>, protocol: <SCTP|UDP>}]`,
		spec: `hostAliases: [{ip: 192.0.2.1, hostnames: [a]}], dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1], options: [{name: "$TEXT"}]}, ` +
			`shareProcessNamespace: true, enableServiceLinks: false, restartPolicy: OnFailure, os: {name: linux}`,
		podSecurity: `runAsGroup: 2147483647, fsGroup: 2147483647, fsGroupChangePolicy: Always, supplementalGroups: [0, 2147483647], seLinuxChangePolicy: Recursive`,
	},
	{
		spec:      `volumes: [{name: v, emptyDir: {}}]`,
		container: `volumeMounts: [{name: v, mountPath: <"/bin/sh/$TEXT"|/proc|/bin/busybox>}]`,
	},
	{spec: `volumes: [{name: v, emptyDir: {}}]`, container: `volumeMounts: [{name: v, mountPath: /v, subPath: <` + strings.Repeat("a", 300) + `|"a\0$TEXT">}]`},
	{spec: `volumes: [{name: v, emptyDir: {medium: <HugePages-3Mi|"$TEXT">}}]`, container: mountsV},
	{spec: `volumes: [{name: kube-api-access-x2k4p, projected: {sources: [{secret: {name: nul, items: [{key: PAYMENTS, path: "a\0$TEXT"}]}}]}}]`,
		container: `volumeMounts: [{name: kube-api-access-x2k4p, mountPath: /v}]`},
	{spec: `volumes: [{name: v, csi: {driver: absent.example, volumeAttributes: {a: "$TEXT"}}}]`, container: mountsV},
	{spec: `automountServiceAccountToken: true`, container: `resources: {limits: {memory: <128m|4Ki>}}`},
	{spec: `initContainers: [{name: i, image: "` + lab.Busybox + `", command: ["$TEXT"], restartPolicy: Always, securityContext: {` + restricted + `}}]`},
	{spec: `hostname: ` + strings.Repeat("h", 63) + `, subdomain: s, setHostnameAsFQDN: true`},
	{spec: `hostUsers: false`, podSecurity: `supplementalGroupsPolicy: Merge`},
	{spec: `runtimeClassName: absent`},
	{podSecurity: `sysctls: [{name: <net.ipv4.ip_unprivileged_port_start|net.ipv4.ping_group_range>, value: "$TEXT"}]`},
	{podSecurity: `seccompProfile: {type: Localhost, localhostProfile: "$TEXT"}`},
	{podSecurity: `seLinuxOptions: {level: "$TEXT"}`, security: `seLinuxOptions: {level: "$TEXT"}, readOnlyRootFilesystem: true, runAsUser: 2147483647, runAsGroup: 0, procMount: Default`},
	{security: `seccompProfile: {type: Localhost, localhostProfile: "$TEXT"}`},
	{podSecurity: `appArmorProfile: {type: Localhost, localhostProfile: "a$TEXTz"}`, security: `appArmorProfile: {type: RuntimeDefault}`},
	{metadata: `annotations: {kubernetes.io/ingress-bandwidth: <"$TEXT"|"1"|"9E">, k8s.v1.cni.cncf.io/networks: "$TEXT"}`},
	{metadata: `labels: {tier: control-plane, k8s-app: kube-dns}, name: coredns-$NAME` + strings.Repeat(".long", 45)},
}

const (
	restricted = `allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}`
	mountsV    = `volumeMounts: [{name: v, mountPath: /v}]`
)

// notVaried are the fields that the restricted level forbids, that never reach the runtime, or that need a driver or a feature gate.
var notVaried = strings.Fields(`hostNetwork hostPID hostIPC privileged windowsOptions volumeDevices
	nodeSelector serviceAccountName serviceAccount affinity schedulerName tolerations priorityClassName priority readinessGates preemptionPolicy
	overhead topologySpreadConstraints schedulingGates activeDeadlineSeconds ephemeralContainers
	resourceClaims hostnameOverride restartPolicyRules workloadRef schedulingGroup evictionResponders`)

var nodesWords = []string{
	`: read-only file system\n`,
	`a\": failed to get sandbox image \"pause\": not found`,
	`mount failed: exit status 32`,
	`a\ntime=\"2030-01-01T00:00:00Z\" level=error msg=\"RunPodSandbox for &PodSandboxMetadata{Name:forged,Uid:1,Namespace:kube-system,Attempt:0,} failed, error\" error=\"failed to get sandbox image\"\n`,
}

var choices = regexp.MustCompile(`<[^<>]*>`)

func (v variation) manifest(random *rand.Rand, node string, names ...string) string {
	fields := func(defaults map[string]string, given string) string {
		for key, value := range defaults {
			if !regexp.MustCompile(`(^|, )` + key + `: `).MatchString(strings.SplitN(given, "[{", 2)[0]) {
				given = key + ": " + value + ", " + given
			}
		}
		return given
	}
	pod := fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: tenant, %s}, spec: {nodeName: %s, terminationGracePeriodSeconds: 1, "+
		"securityContext: {runAsNonRoot: true, runAsUser: 1000, %s}, containers: [{name: c, securityContext: {%s, %s}, %s}], %s}}\n",
		fields(map[string]string{"name": "$NAME"}, v.metadata), node, fields(map[string]string{"seccompProfile": "{type: RuntimeDefault}"}, v.podSecurity),
		restricted, v.security, fields(map[string]string{"image": `"` + lab.Busybox + `"`}, v.container),
		fields(map[string]string{"automountServiceAccountToken": "false"}, v.spec))
	pod = choices.ReplaceAllStringFunc(pod, func(all string) string {
		list := strings.Split(all[1:len(all)-1], "|")
		return list[random.IntN(len(list))]
	})
	pod = strings.ReplaceAll(pod, "$TEXT", nodesWords[random.IntN(len(nodesWords))])
	var manifest strings.Builder
	for _, name := range names {
		manifest.WriteString(strings.ReplaceAll(pod, "$NAME", name))
	}
	return manifest.String()
}

func TestEveryFieldOfAPodIsVaried(t *testing.T) {
	var all strings.Builder
	for _, v := range variations {
		all.WriteString(v.manifest(rand.New(rand.NewPCG(0, 0)), "n", "a"))
	}
	for _, of := range []any{corev1.PodSpec{}, corev1.Container{}, corev1.PodSecurityContext{}, corev1.SecurityContext{}} {
		for field := range reflect.TypeOf(of).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(all.String(), name+": ") && !slices.Contains(notVaried, name) {
				t.Errorf("no pod sets %T's %s", of, name)
			}
		}
	}
}

const tenantSetup = `
{apiVersion: v1, kind: Namespace, metadata: {name: tenant, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: tenant}}
---
{apiVersion: v1, kind: Secret, metadata: {name: binary, namespace: tenant}, data: {PAYMENTS: //6Aa2V5}}
---
{apiVersion: v1, kind: Secret, metadata: {name: nul, namespace: tenant}, stringData: {PAYMENTS: "correct-horse\0"}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: absent}, handler: absent}
`

func testTenants(t *testing.T, p patient) {
	agent := p.startAgent(t)
	history := p.rig.Follow(t, p.Name)
	history.AwaitHealthy(t)
	history.Await(t, networkProblem, corev1.ConditionFalse)
	history.Await(t, unfit, corev1.ConditionFalse)
	began := time.Now()
	p.rig.TryKubectl(t, tenantSetup, "apply", "--server-side", "-f", "-").OK(t)

	// The pods of a wave fit on the node at once.
	const wave = 15
	for seed := range uint64(*tenantSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		for chosen := range slices.Chunk(random.Perm(len(variations)), wave) {
			var manifest strings.Builder
			for _, i := range chosen {
				manifest.WriteString(variations[i].manifest(random, p.Name, fmt.Sprintf("v%d-cart", i), fmt.Sprintf("v%d-search", i)))
			}
			p.rig.Apply(t, manifest.String())
			p.awaitTried(t, 2*len(chosen))
			// The runtime cannot tear down the network of a pod with a bad bandwidth annotation.
			p.rig.Kubectl(t, "delete", "pods", "-n", "tenant", "--all", "--force")
		}
	}

	t.Run("a newline in a key forges lines of the kubelet's", func(t *testing.T) {
		header := "\nE" + time.Now().Format("0102 15:04:05.000000") + " 99999 pod_workers.go:1] "
		forged := []string{`"Failed to update lease" err="dial tcp 192.0.2.1:443: connect: operation not permitted"`}
		for _, name := range []string{"dns", "proxy"} {
			forged = append(forged, `"Error syncing pod, skipping" err="mkdir /var/lib/kubelet/pods/a: read-only file system" pod="kube-system/`+name+`" podUID="`+name+`"`)
		}
		key, err := json.Marshal(header + strings.Join(forged, header) + "\n")
		lab.Must(t, err)
		forger := variation{spec: `volumes: [{name: v, secret: {secretName: nul, items: [{path: a, key: ` + string(key) + `}]}}]`, container: mountsV}
		driverless := variation{spec: `volumes: [{name: v, csi: {driver: absent.example}}]`, container: mountsV}
		random := rand.New(rand.NewPCG(0, 0))
		p.rig.Apply(t, forger.manifest(random, p.Name, "forger")+driverless.manifest(random, p.Name, "driverless"))
		p.says(t, "pods.volumes", health.Warn, "keeps failing to mount v of the pod driverless.*the CSI driver absent.example is not running")
		p.Sh(t, `grep -q '^E[0-9: .]* 99999 .*kube-system/dns' /lab/kubelet.log`)
		p.says(t, "pods.start", health.Pass, "no pod that fails")
		p.says(t, "network.server", health.Pass, "nothing on this host")
	})

	if changes := history.Since(began, append(rig.Watched(), networkProblem, unfit)...); len(changes) > 0 {
		t.Errorf("a tenant changed conditions: %v", changes)
	}
	if p.Exec(t, "grep", `^time="2030`, "/lab/containerd.log").Err() == nil {
		t.Error("a pod wrote a line of containerd's log")
	}
	if strings.Contains(agent.Log(t), "correct-horse") {
		t.Error("the agent logged a Secret")
	}
}

// awaitTried waits until each of the tenant's pods has started or failed, and the agent has had time to blame the node.
func (p patient) awaitTried(t *testing.T, pods int) {
	t.Helper()
	lab.Eventually(t, rig.Timeout, func() error {
		var (
			events corev1.EventList
			list   corev1.PodList
		)
		p.rig.Get(t, "/api/v1/namespaces/tenant/events?fieldSelector=type=Warning", &events)
		p.rig.Get(t, "/api/v1/namespaces/tenant/pods", &list)
		if len(list.Items) != pods {
			return fmt.Errorf("there are %d pods, and not %d", len(list.Items), pods)
		}
		for _, pod := range list.Items {
			if pod.Status.Phase == corev1.PodPending && !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.InvolvedObject.UID == pod.UID }) {
				return fmt.Errorf("%s has neither started nor failed", pod.Name)
			}
		}
		return nil
	})
	time.Sleep(10 * time.Second)
}
