//go:build e2e && linux

package fleet

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"nodevet/deploy/e2e/internal/lab"
)

// agentAccount calls the API server with only the token that is mounted in an agent's pod.
type agentAccount struct {
	server string
	client *http.Client
}

func accountOn(t *testing.T, cluster *lab.Lab, node *lab.Node) agentAccount {
	t.Helper()
	client, err := rest.HTTPClientFor(&rest.Config{
		BearerToken:     node.Sh(t, "cat /var/lib/kubelet/pods/"+string(node.AwaitAgent(t).UID)+"/volumes/*projected/*/token"),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(cluster.Dir, "pki/ca.crt")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return agentAccount{cluster.Server, client}
}

// expect makes a dry run of "METHOD PATH", which must be refused in the given words, or succeed if there are none.
func (a agentAccount) expect(t *testing.T, call, body, refusal string) {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, a.server+"/api/v1/"+path+"?dryRun=All", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if succeeded := response.StatusCode < http.StatusMultipleChoices; err != nil || succeeded != (refusal == "") || !strings.Contains(string(answer), refusal) {
		t.Errorf("%s %s: want the refusal %q, got %s: %.400s (%v)", call, body, refusal, response.Status, answer, err)
	}
}

func accountHoldsNothingElse(t *testing.T, cluster *lab.Lab, own *lab.Node) {
	t.Helper()
	agent := accountOn(t, cluster, own)
	for _, call := range []string{
		"PATCH nodes/w1", "PUT nodes/w1", "DELETE nodes/w1", "GET nodes/w1/proxy/healthz",
		"GET namespaces/nodevet/secrets", "GET pods", "POST namespaces/nodevet/pods", "DELETE namespaces/nodevet/pods",
		"POST namespaces/kube-system/events", "GET namespaces/default/pods", "PATCH namespaces/nodevet/configmaps/nodevet",
	} {
		agent.expect(t, call, "{}", `nodevet:nodevet\" cannot`)
	}
}

func policyConfinesTheAgent(t *testing.T, cluster *lab.Lab, own *lab.Node) {
	t.Helper()
	agent := accountOn(t, cluster, own)
	const ours = `{"metadata": {"annotations": {"nodevet.io/findings": "{}"}},
		"status": {"conditions": [{"type": "HostDiskProblem", "status": "True"}]}}`
	agent.expect(t, "PATCH nodes/w2/status", ours, "only about its own Node")
	for body, refusal := range map[string]string{
		ours: "",
		`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`:                "only its own conditions",
		`{"status": {"conditions": [{"type": "Ready", "$patch": "delete"}]}}`:               "only its own conditions",
		`{"status": {"conditions": [{"type": "KernelDeadlock", "status": "True"}]}}`:        "only its own conditions",
		`{"metadata": {"annotations": {"example.com/new": "x"}}}`:                           "only its own annotation",
		`{"metadata": {"annotations": {"example.com/owner": "x"}}}`:                         "only its own annotation",
		`{"metadata": {"annotations": {"example.com/owner": null}}}`:                        "only its own annotation",
		`{"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}`:           "labels or other metadata",
		`{"metadata": {"labels": null}}`:                                                    "labels or other metadata",
		`{"metadata": {"finalizers": ["example.com/hold"]}}`:                                "labels or other metadata",
		`{"status": {"allocatable": {"cpu": "1000"}}}`:                                      "the rest of its status",
		`{"status": {"addresses": [{"type": "ExternalDNS", "address": "w1.example.com"}]}}`: "the rest of its status",
	} {
		agent.expect(t, "PATCH nodes/w1/status", body, refusal)
	}
	for subject, refusal := range map[string]string{
		`"kind": "Node", "name": "w1"`: "",
		`"kind": "Node", "name": "w2"`: "only about its own Node",
		`"kind": "Pod", "name": "w1"`:  "only about its own Node",
	} {
		event := `{"metadata": {"name": "trial"}, "involvedObject": {` + subject + `}}`
		agent.expect(t, "POST namespaces/default/events", event, refusal)
	}
	if warnings := cluster.Kubectl(t, "get", "validatingadmissionpolicy", "nodevet", "-o", "jsonpath={.status.typeChecking.expressionWarnings}"); warnings != "" {
		t.Errorf("the API server warns about the policy: %s", warnings)
	}
}

func processIsConfined(t *testing.T, node *lab.Node) {
	t.Helper()
	process := node.Sh(t, `cd /proc/$(pgrep -x nodevet-agent); cat status; awk '$2 == "/" { print "root", $4 }' mounts`)
	const readSearchNetAdminPtraceAndSyslog = "0000000400081004"
	for _, want := range []string{"CapEff:\t" + readSearchNetAdminPtraceAndSyslog, "NoNewPrivs:\t1", "Seccomp:\t2", "root ro,"} {
		if !strings.Contains(process, want) {
			t.Errorf("no %q in:\n%s", want, process)
		}
	}
	for _, path := range []string{"/status", "/debug/pprof/"} {
		if body, err := node.Get(path); err == nil {
			t.Errorf("%s is served to the network: %s", path, body)
		}
	}
}
