package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"nodevet/agent/findings"
)

func serve(t *testing.T, handler http.HandlerFunc) (client *Client, url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	client, err := newClient(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client, server.URL
}

// node takes "name@version".
func node(spec string) string {
	name, version, _ := strings.Cut(spec, "@")
	return fmt.Sprintf(`{"kind":"Node","apiVersion":"v1","metadata":{"name":%q,"resourceVersion":%q}}`, name, version)
}

func writeList(w io.Writer, next string, specs ...string) {
	var items []string
	for _, spec := range specs {
		items = append(items, node(spec))
	}
	_, _ = fmt.Fprintf(w, `{"kind":"NodeList","apiVersion":"v1","metadata":{"resourceVersion":"5","continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
}

// expectFollowing follows the server's Nodes until it has been told as much as is wanted.
func expectFollowing(t *testing.T, handler http.HandlerFunc, want ...string) {
	t.Helper()
	client, _ := serve(t, handler)
	told := make(chan string, 100)
	err := client.FollowNodes(t.Context(), "", "", Observer[*corev1.Node]{
		Changed: func(_ string, n *corev1.Node) { told <- n.Name + "@" + n.ResourceVersion },
		Gone:    func(key string) { told <- "gone " + key },
		Listed:  func(err error) { told <- fmt.Sprint("listed ", err == nil) },
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, next := range want {
		select {
		case got := <-told:
			if got != next {
				t.Fatalf("got %q in place of %q, of %q", got, next, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("never told %q", next)
		}
	}
}

func TestFollowingListsOnceAndThenWatchesFromWhereItWas(t *testing.T) {
	expectFollowing(t, func(w http.ResponseWriter, r *http.Request) {
		event := func(kind, spec string) { _, _ = fmt.Fprintf(w, `{"type":%q,"object":%s}`, kind, node(spec)) }
		switch r.FormValue("resourceVersion") {
		case "":
			writeList(w, "", "a@1", "b@2")
		case "5":
			event("MODIFIED", "a@6")
			event("BOOKMARK", "@7")
		case "7":
			event("DELETED", "b@8")
		}
	}, "a@1", "b@2", "a@6", "gone /b")
}

func TestACallerWhoMayNotWatchGetsTheChangesBetweenLists(t *testing.T) {
	var lists atomic.Int64
	expectFollowing(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("watch") != "" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		switch lists.Add(1) {
		case 1:
			writeList(w, "", "a@1", "b@2", "c@3")
		case 2:
			w.WriteHeader(http.StatusInternalServerError)
		default:
			writeList(w, "", "a@1", "b@4")
		}
	}, "a@1", "b@2", "c@3", "listed false", "b@4", "gone /c", "listed true")
}

func TestAListWhoseTokenExpiresStartsAgainAndVisitsEachNodeOnce(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("continue") != "":
			w.WriteHeader(http.StatusGone)
			_, _ = io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`)
		case r.FormValue("limit") != "":
			writeList(w, "more", "a@1")
		default:
			writeList(w, "", "a@1", "b@2")
		}
	})
	var names []string
	if err := client.EachNode(t.Context(), func(n *corev1.Node) { names = append(names, n.Name) }); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestAgentPodsAreFoundInTheirNamespaceByOneWhoMayListNoOthers(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/namespaces/nodevet/pods" || r.FormValue("fieldSelector") != "spec.nodeName=w1" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, `{"kind":"PodList","apiVersion":"v1","items":[{}]}`)
	})
	pods := 0
	if complete, err := client.ListAgentPods(t.Context(), "w1", func(*corev1.Pod) { pods++ }); complete || err != nil || pods != 1 {
		t.Errorf("got %d pods, %v, %v", pods, complete, err)
	}
}

func TestTheAgentFollowsAReplacedKubeconfigAndTakesADuplicateEventAsSent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	pointAt := func(modified int64, handler http.HandlerFunc) {
		_, url := serve(t, handler)
		text := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, url)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(modified, 0)); err != nil {
			t.Fatal(err)
		}
	}
	pointAt(1e9, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	api, err := OwnNode(Access{Kubeconfig: path}, "w1", func(time.Time) {})
	if err != nil {
		t.Fatal(err)
	}
	if err := api.CreateEvent(t.Context(), &corev1.Event{}); err == nil {
		t.Error("a refusal was no error")
	}
	pointAt(2e9, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusConflict) })
	if err := api.CreateEvent(t.Context(), &corev1.Event{}); err != nil {
		t.Error(err)
	}
}

func TestRemovingTracesNamesOnlyOurOwnEntries(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		const want = `{"metadata":{"annotations":{"nodevet.io/findings":null}},"status":{"conditions":[{"type":"HostUnfit","$patch":"delete"}]}}`
		var got json.RawMessage
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil || string(got) != want || r.URL.Path != "/api/v1/nodes/w1/status" {
			t.Errorf("%s got %s, %v", r.URL, got, err)
		}
		_, _ = io.WriteString(w, node("w1@1"))
	})
	if err := client.Remove(t.Context(), findings.Traces{Node: "w1", Conditions: []corev1.NodeConditionType{"HostUnfit"}}); err != nil {
		t.Error(err)
	}
}
