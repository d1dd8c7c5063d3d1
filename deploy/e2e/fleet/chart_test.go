//go:build e2e && linux

package fleet

import (
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
)

var chart = lab.RepoPath("deploy/chart")

const everything = "podMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true"

func render(t *testing.T, args ...string) lab.Result {
	t.Helper()
	return lab.Run(t, exec.Command(lab.RepoPath("deploy/render.sh"), args...))
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// object finds one object in a manifest.
func object[T any](t *testing.T, manifest, kind, name string) (found T) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		if head := decode[metav1.PartialObjectMetadata](t, document); head.Kind == kind && head.Name == name {
			return decode[T](t, document)
		}
	}
	t.Fatalf("no %s %s in:\n%s", kind, name, manifest)
	return found
}

func TestChartPassesStrictLint(t *testing.T) {
	lab.Run(t, exec.Command("helm", "lint", "--strict", chart)).OK(t)
	lab.Run(t, exec.Command("helm", "lint", "--strict", "--set", everything, chart)).OK(t)
}

func TestManifestIsTheRenderedChartWithoutHooks(t *testing.T) {
	manifest := lab.ReadFile(t, "deploy/nodevet.yaml")
	if render(t).OK(t) != manifest {
		t.Error("deploy/nodevet.yaml is out of date: run `make manifest`")
	}
	if strings.Contains(manifest, "nodevet-cleanup") {
		t.Error("the manifest holds the cleanup hook, which kubectl would run at install")
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	for setting, named := range map[string]string{
		"podmonitor.enabled=true":    "podmonitor",
		"listen.port=70000":          "port",
		"image.pullPolicy=Sometimes": "pullPolicy",
		"apiServer=10.0.0.1:6443":    "apiServer",
		"config.forecastHorizn=2h":   "forecastHorizn",
		"config.skip={nodfs}":        `unknown check "nodfs"; did you mean "nodefs"?`,
		"config.only={forwarding}":   `did you mean "kernel.forwarding"?`,
		"config.profile=kubadm":      "/config/profile",
		"config.intervals.fast=0s":   "/config/intervals/fast",
		"config.holds.fail=5":        "/config/holds/fail",
		"config.floors.nodefs=1Gi":   "nodefs",
		"config.taints[0].key=a":     "class",
		"maxUnavailable=0":           "maxUnavailable",
	} {
		if result := render(t, "--set", setting); result.Exit == 0 || !strings.Contains(result.Stderr, named) {
			t.Errorf("%s was not refused by name: %s", setting, result)
		}
	}
}

func TestSchemaAcceptsTheDocumentedConfig(t *testing.T) {
	if manifest := render(t, "--set-json", "config="+documentedConfig(t, lab.RepoPath("."))).OK(t); !strings.Contains(manifest, "forecastHorizon: 1h") {
		t.Errorf("the config is not in:\n%s", manifest)
	}
}

func TestValuesReachBothDaemonSets(t *testing.T) {
	manifest := render(t, "--set", "image.repository=example.com/nodevet,image.tag=v9,imagePullSecrets[0].name=pull",
		"--set", "listen.address=::1,listen.port=9000,apiServer=https://api:6443,extraArgs[0]=--profile=k3s",
		"--set", "resources.limits.memory=1Gi,tolerations[0].key=only,podLabels.team=sre").OK(t)
	for name, image := range map[string]string{"nodevet": "example.com/nodevet:v9", "nodevet-windows": "example.com/nodevet:v9-windows"} {
		pod := object[appsv1.DaemonSet](t, manifest, "DaemonSet", name).Spec.Template
		agent := pod.Spec.Containers[0]
		for _, pair := range [][2]string{
			{agent.Image, image},
			{strings.Join(agent.Args[:4], " "), "agent --listen=[::1]:9000 --api-server=https://api:6443 --profile=k3s"},
			{agent.LivenessProbe.HTTPGet.Host, "::1"},
			{agent.Resources.Limits.Memory().String(), "1Gi"},
			{pod.Spec.ImagePullSecrets[0].Name, "pull"},
			{pod.Spec.Tolerations[0].Key, "only"},
			{pod.Labels["team"], "sre"},
		} {
			if pair[0] != pair[1] {
				t.Errorf("%s has %q, want %q", name, pair[0], pair[1])
			}
		}
	}
}

func TestEachPlatformCanBeSwitchedOff(t *testing.T) {
	for _, platform := range []string{"linux", "windows"} {
		manifest := render(t, "--set", platform+".enabled=false").OK(t)
		if strings.Count(manifest, "serviceAccountName: nodevet\n") != 1 || strings.Contains(manifest, "kubernetes.io/os: "+platform) {
			t.Errorf("%s.enabled=false gives:\n%s", platform, manifest)
		}
	}
}

func TestTheWitnessIsRestrictedAndCanBeSwitchedOff(t *testing.T) {
	manifest := render(t, "--set", "witness.windowsImage=example.com/witness").OK(t)
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	lab.Must(t, err)
	for _, name := range []string{"nodevet-witness", "nodevet-witness-windows"} {
		pod := object[appsv1.DaemonSet](t, manifest, "DaemonSet", name).Spec.Template
		results := evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
		if verdict := policy.AggregateCheckResults(results); !verdict.Allowed || *pod.Spec.AutomountServiceAccountToken {
			t.Errorf("%s has a token, or is not restricted: %s", name, verdict.ForbiddenDetail())
		}
	}
	if manifest := render(t, "--set", "witness.enabled=false").OK(t); strings.Contains(manifest, "witness") {
		t.Errorf("witness.enabled=false gives:\n%s", manifest)
	}
}

func TestChartCarriesTheRulesAndDashboardUnchanged(t *testing.T) {
	manifest := render(t, "--set", everything).OK(t)
	rules := object[struct{ Spec any }](t, manifest, "PrometheusRule", "nodevet").Spec
	if want := decode[any](t, lab.ReadFile(t, "deploy/prometheus/rules.yaml")); encode(t, rules) != encode(t, want) {
		t.Errorf("the PrometheusRule differs from rules.yaml:\n%s", encode(t, rules))
	}
	dashboard := object[corev1.ConfigMap](t, manifest, "ConfigMap", "nodevet-dashboard")
	if dashboard.Data["nodevet.json"] != lab.ReadFile(t, "deploy/grafana/dashboard.json") || dashboard.Labels["grafana_dashboard"] != "1" {
		t.Errorf("Grafana's sidecar would not load dashboard.json from %v", dashboard)
	}
}

func TestPodMonitorSelectsTheAgentsPort(t *testing.T) {
	manifest := render(t, "--set", everything).OK(t)
	monitor := object[struct {
		Spec struct {
			Selector            metav1.LabelSelector
			PodMetricsEndpoints []struct{ Port string }
		}
	}](t, manifest, "PodMonitor", "nodevet").Spec
	for _, name := range []string{"nodevet", "nodevet-windows"} {
		pod := object[appsv1.DaemonSet](t, manifest, "DaemonSet", name).Spec.Template
		for key, value := range monitor.Selector.MatchLabels {
			if pod.Labels[key] != value {
				t.Errorf("%s lacks the label %s=%s", name, key, value)
			}
		}
		if port := monitor.PodMetricsEndpoints[0].Port; pod.Spec.Containers[0].Ports[0].Name != port {
			t.Errorf("%s has no port %q", name, port)
		}
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
