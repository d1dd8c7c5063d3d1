package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/explain/render"
)

func replica(name, spec string) string {
	return fmt.Sprintf(`{"kind":"Pod","apiVersion":"v1","metadata":{"name":%q,"namespace":"shop","labels":{"app":%q,"pod-template-hash":"h"},`+
		`"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"%[2]s-h","controller":true}]},"spec":{%s"containers":[{"name":"c"}]},"status":{"phase":"Pending"}}`,
		name, strings.TrimRight(name, "-0123456789"), spec)
}

func shop() string {
	return gpuNode("g1", `""`) + replica("web-1", "") + replica("web-2", "") + replica("api-1", "") + replica("db-1", `"schedulingGates":[{"name":"quota"}],`) +
		`{"kind":"Deployment","apiVersion":"apps/v1","metadata":{"name":"web","namespace":"shop","uid":"u"},"spec":{"template":{"spec":{"containers":[{"name":"c"}]}}}}`
}

func TestExplainTakesKubectlsHabits(t *testing.T) {
	for line, want := range map[string]string{
		"deploy/web":       "Pod shop/web-1 of Deployment web does not fit",
		"deployment web":   "Pod shop/web-1 of Deployment web does not fit",
		"pod/api-1":        "Pod shop/api-1 does not fit",
		"pod web-2 db-1":   "Of 2 pods, 2 are blocked.\n",
		"pod -l app=web":   "Of 2 pods, 2 are blocked.\n\nshop/web-1 and shop/web-2\n",
		"pod -A":           "Of 4 pods, 4 are blocked.\n\nshop/api-1, shop/web-1 and shop/web-2\n",
		"pod":              "Of 4 pods",
		"pod -n elsewhere": "No pod is Pending.",
		"node/g1":          "g1\n  nvidia.com/gpu",
	} {
		out, status := explain(t, shop(), append(strings.Fields(line), "-f", "-")...)
		if !strings.Contains(out, want) || (status == cli.ExitFailed) != strings.Contains(out, "Pod shop/") || status == cli.ExitUsage {
			t.Errorf("explain %s: status %d:\n%s", line, status, out)
		}
	}
}

func TestPendingPodsAreGroupedByCause(t *testing.T) {
	out, _ := explain(t, shop(), "pod", "-A", "-o", "json", "-f", "-")
	var got render.Overview
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Pods) != 4 || len(got.Groups) != 2 || got.Groups[1].Kind != "schedulingGate" {
		t.Fatalf("%v: %s", err, out)
	}
	for _, report := range got.Pods {
		if !strings.Contains(report.Headline, report.Pod) {
			t.Errorf("%s has the headline %q", report.Pod, report.Headline)
		}
	}
}

func TestADirectoryIsReadAsItsFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "a"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"nodes.json": gpuNode("g1", `""`), "notes.txt": "not: [yaml", "a/pods.yaml": waitingPod("a")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if out, status := explain(t, "", "pod", "app", "-f", dir); status != cli.ExitUsage || !strings.Contains(out, `no pod "app"`) {
		t.Errorf("without -R: status %d, %s", status, out)
	}
	if out, status := explain(t, "", "pod", "app", "-R", "-f", dir); status != cli.ExitFailed {
		t.Errorf("with -R: status %d, %s", status, out)
	}
}

func TestAnExpiredListStartsAgainAndAMissingRightIsNamed(t *testing.T) {
	pod := strings.Replace(waitingPod("a"), `"spec":{`, `"spec":{"tolerations":[{"operator":"Exists"}],"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}],`, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		const nodes = `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":%q},"items":[%s]}`
		switch path := r.URL.Path; {
		case r.Header.Get("Impersonate-User") != "dev":
			w.WriteHeader(http.StatusUnauthorized)
		case r.FormValue("continue") != "":
			w.WriteHeader(http.StatusGone)
			_, _ = io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`)
		case path == "/api/v1/nodes" && r.FormValue("limit") != "":
			_, _ = fmt.Fprintf(w, nodes, "old", gpuNode("g1", `""`))
		case path == "/api/v1/nodes":
			_, _ = fmt.Fprintf(w, nodes, "", gpuNode("g1", `""`)+","+gpuNode("g2", `""`))
		case path == "/api/v1/pods":
			_, _ = io.WriteString(w, `{"kind":"PodList","apiVersion":"v1","items":[]}`)
		case path == "/api/v1/namespaces/a/pods/app":
			_, _ = io.WriteString(w, pod)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	out, status := explain(t, "", "pod", "app", "-n", "a", "--server", server.URL, "--as", "dev")
	if status != cli.ExitUnknown || !strings.Contains(out, "g1 and g2") || !strings.Contains(out, "right to get and list persistentvolumeclaims") {
		t.Errorf("status %d:\n%s", status, out)
	}
}

func TestNoPodIsCalledPendingOrNotUnlessPodsWereRead(t *testing.T) {
	if out, status := explain(t, gpuNode("g1", `""`), "pod", "-A", "-f", "-"); status != cli.ExitUsage || !strings.Contains(out, "holds no manifest and no pod") {
		t.Errorf("with nodes alone: status %d, %s", status, out)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/api/v1/nodes":
			_, _ = fmt.Fprintf(w, `{"kind":"NodeList","apiVersion":"v1","items":[%s]}`, gpuNode("g1", `""`))
		case "/api/v1/namespaces/default/pods":
			_, _ = io.WriteString(w, `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a","namespace":"default"},"spec":{"nodeName":"g1"},"status":{"phase":"Running"}}]}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	for namespace, want := range map[string]string{"default": "No pod is Pending.", "closed": "found no such pod, but was not allowed"} {
		if out, _ := explain(t, "", "pod", "-n", namespace, "--server", server.URL); !strings.Contains(out, want) {
			t.Errorf("in namespace %s: %s", namespace, out)
		}
	}
}

func TestAKindAloneAsksForAName(t *testing.T) {
	for kind, want := range map[string]string{"deploy": "`nodevet explain deployment/NAME`", "deploymnet": `did you mean "deployment"`, "nod": `did you mean "node"`} {
		if out, status := explain(t, "", kind); status != cli.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("%s: status %d, %s", kind, status, out)
		}
	}
}
