package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/cmd/nodevet/internal/diff"
	"nodevet/probes/description"
	"nodevet/probes/health"
)

// settingsOf gives a stock host, changed by lines such as "kubelet maxPods=37". A value of - removes the setting, and ? leaves it unread.
func settingsOf(name string, lines ...string) description.Description {
	var settings []description.Setting
	for _, line := range slices.Concat([]string{
		"kubelet maxPods=110", "kubelet --hostname-override=" + name, "identity host name=" + name, "cni nodename=" + name,
		"network MTU of the default interface=1500", "sysctl vm.swappiness=60", "registry r.example.com CA=Corp", "size CPUs=4",
	}, lines) {
		key, value, _ := strings.Cut(line, "=")
		section, name, _ := strings.Cut(key, " ")
		s := description.Setting{Key: description.Key{Section: description.Section(section), Name: name}, Value: value}
		if value == "?" {
			s.Unread = "permission denied"
		} else if section == "kubelet" {
			s.Source = "/var/lib/kubelet/config.yaml"
		}
		settings = append(settings, s)
	}
	return slices.DeleteFunc(description.New(settings...), func(s description.Setting) bool { return s.Value == "-" })
}

func describedNode(name string, lines ...string) *fleetNode {
	return newFleetNode(name, func(n *fleetNode) { n.found.Description = settingsOf(name, lines...).Pack() })
}

func TestDiffOfANode(t *testing.T) {
	peers := func(more ...*fleetNode) []*fleetNode {
		return append(more, describedNode("w2"), describedNode("w3"))
	}
	otherPool, silent := describedNode("gpu", "kubelet maxPods=8"), describedNode("w1")
	otherPool.Labels["example.com/node-pool"], silent.found.Time = "gpu", noon.Add(-time.Hour)
	for name, c := range map[string]struct {
		nodes []*fleetNode
		args  string
		exit  cli.ExitStatus
		says  []string
	}{
		"equal nodes":            {peers(describedNode("w1"), otherPool), "w1", 0, nil},
		"equal fleet":            {peers(describedNode("w1"), otherPool), "", 0, nil},
		"equal pair":             {peers(), "w2 node/w3", 0, nil},
		"size and pods' modules": {peers(describedNode("w1", "size CPUs=8", "loaded-module nfs=present")), "w1", 0, nil},
		"those with --all":       {peers(describedNode("w1", "size CPUs=8")), "w1 --all", 0, []string{"CPUs", "8"}},
		"peers that disagree":    {[]*fleetNode{describedNode("w1"), describedNode("w2", "kubelet maxPods=1"), describedNode("w3", "kubelet maxPods=2")}, "w1", 0, nil},
		"the likeliest first": {
			peers(describedNode("w1", "sysctl vm.swappiness=0", "kubelet maxPods=37", "registry r.example.com CA=-")), "w1", 1,
			[]string{"w1 differs from 2 peers in 3 settings", "r.example.com CA", "absent", "2 of 2 peers:", "Corp", "maxPods", "37  (/var/lib/kubelet/config.yaml)", "110", "swappiness"},
		},
		"a pair":               {peers(otherPool), "gpu w2", 1, []string{"gpu differs from w2 in 1 setting", "w2:", "110"}},
		"chosen peers":         {peers(otherPool), "gpu -l example.com/node-pool=web", 1, []string{"2 of 2 peers"}},
		"the fleet's outliers": {peers(describedNode("w1", "kubelet maxPods=37")), "", 1, []string{"1 node of 3 differs", "maxPods: 37, against 110", "Next: nodevet diff w1"}},
		"no peers":             {peers(otherPool), "gpu", 3, []string{"gpu was not compared", "pool gpu", "-l"}},
		"a fleet of one":       {[]*fleetNode{otherPool}, "", 3, []string{"it has no peer"}},
		"an older agent":       {peers(newFleetNode("w1")), "w1", 3, []string{"no description"}},
		"a dead agent":         {peers(silent), "w1", 3, []string{"silent"}},
		"an unread section":    {peers(describedNode("w1", "registry r.example.com CA=-", "registry=?")), "w1", 3, []string{"registry settings of w1 were not compared: permission denied"}},
		"unread on the peers":  {[]*fleetNode{describedNode("w1"), describedNode("w2", "cni=?"), describedNode("w3", "cni=?")}, "w1", 3, []string{"cni settings of its peers"}},
		"outside text":         {peers(describedNode("w1", "kubelet maxPods=\x1b[2J")), "w1", 1, []string{`\x1b[2J`}},
		"a misspelt node":      {peers(), "w22", 2, []string{`did you mean "w2"`}},
		"three nodes":          {peers(), "a b c", 2, []string{"at most two"}},
	} {
		out, exit := runOnFleet(t, c.nodes, append([]string{"diff"}, strings.Fields(c.args)...)...)
		if exit != c.exit || c.says == nil && out != "" || !inOrder(out, c.says) {
			t.Errorf("%s: want %d and %q, got %d:\n%s", name, c.exit, c.says, exit, out)
		}
	}
}

func inOrder(text string, phrases []string) (found bool) {
	for _, phrase := range phrases {
		if _, text, found = strings.Cut(text, phrase); !found {
			return false
		}
	}
	return true
}

func TestDiffOfOneUnreadSetting(t *testing.T) {
	const known, unread = "kubelet version=1.34.3", "kubelet version=?"
	for name, c := range map[string]struct {
		own, peers, onNode string
		exit               cli.ExitStatus
		says               string
	}{
		"on the node":           {unread, known, "", 3, "the kubelet version was not compared for w1: permission denied"},
		"on its peers":          {known, unread, "", 3, "the kubelet version was not compared for "},
		"on all":                {unread, unread, "", 3, "the kubelet version was not compared for w1"},
		"the Node has it":       {unread, known, "v1.34.3+k3s1", 0, ""},
		"the Node has another":  {unread, known, "v1.33.0", 1, "1.33.0"},
		"Docker is not started": {"start docker=?", "start docker=?", "", 0, ""},
	} {
		nodes := []*fleetNode{describedNode("w1", c.own), describedNode("w2", c.peers), describedNode("w3", c.peers)}
		for _, node := range nodes {
			node.Status.NodeInfo.KubeletVersion = c.onNode
		}
		for _, args := range []string{"diff", "diff w1", "diff w1 w2"} {
			if out, exit := runOnFleet(t, nodes, strings.Fields(args)...); exit != c.exit || !strings.Contains(out, c.says) || (out == "") != (c.says == "") {
				t.Errorf("%s: %s: want %d and %q, got %d:\n%s", name, args, c.exit, c.says, exit, out)
			}
		}
	}
}

func TestDiffUsesABoundedSample(t *testing.T) {
	nodes := []*fleetNode{describedNode("odd", "kubelet maxPods=37")}
	for i := range 100 {
		nodes = append(nodes, describedNode(fmt.Sprint("w", i)))
	}
	for _, args := range [][]string{{"diff", "odd", "-o", "json"}, {"diff", "-o", "json"}} {
		out, _ := runOnFleet(t, nodes, args...)
		var got diff.Report
		if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Nodes) != 1 || len(got.Nodes[0].Peers) != diff.SampleSize ||
			got.Nodes[0].Differences[0].Agree != diff.SampleSize {
			t.Errorf("%q: %v:\n%s", args, err, out)
		}
	}
}

func TestStatusOfAnUnwellNodeSaysWhatSetsItApart(t *testing.T) {
	unwell := describedNode("w1", "kubelet maxPods=37", "network MTU of the default interface=1400", "registry r.example.com CA=-", "sysctl vm.swappiness=0")
	finding(health.Fail, false)(unwell)
	unwell.found.Checks[0].AfterChange, unwell.found.Checks[0].Peers = "began 40 seconds after a change", &findings.Peers{Free: 2, Own: true}
	out, _ := runOnFleet(t, []*fleetNode{unwell, describedNode("w2"), describedNode("w3")}, "status", "w1")
	want := []string{"it began 40 seconds after", "this node's own", "differs:", "MTU of the default interface is 1400 here, and 1500 on 2 of 2 peers", "CA is absent here", "maxPods"}
	if !inOrder(out, want) || strings.Contains(out, "swappiness") {
		t.Errorf("got:\n%s", out)
	}
}

func TestDiffOfTwoBundles(t *testing.T) {
	dir := t.TempDir()
	save := func(name, settings string) string {
		b, archive := bundle.New(), &bytes.Buffer{}
		b.Summary, b.Files["settings.json"] = "a summary", settings
		if err := b.Write(archive); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), archive.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	encoded := func(d description.Description) string {
		text, _ := json.Marshal(d)
		return string(text)
	}
	good := save("good.tar.gz", encoded(settingsOf("w1")))
	for other, want := range map[string]string{
		save("twin.tar.gz", encoded(settingsOf("w2"))):                      "",
		save("odd.tar.gz", encoded(settingsOf("w2", "kubelet maxPods=37"))): "kubelet maxPods",
		save("old.tar.gz", ""):              "has no description",
		filepath.Join(dir, "absent.tar.gz"): "absent.tar.gz: ",
	} {
		var out strings.Builder
		exit := run(t.Context(), []string{"diff", other, good, "--kubeconfig", filepath.Join(dir, "none")}, nil, &out, &out)
		if (exit == 0) != (want == "") || want == "" && out.Len() > 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: want %q, got %d:\n%s", other, want, exit, &out)
		}
	}
}

func TestTimelineOfADeadNode(t *testing.T) {
	at := func(minutes float64) time.Time { return noon.Add(time.Duration(minutes * float64(time.Minute))) }
	node := newFleetNode("w1", readiness(corev1.ConditionUnknown), func(n *fleetNode) {
		n.Status.Conditions[0].LastTransitionTime, n.Status.Conditions[0].Message = metav1.NewTime(at(-20)), "Kubelet stopped posting node status."
		n.found.Time = at(-21)
		n.found.Changes = []changes.Change{
			{Kind: changes.Reboot, Key: description.Boot, Time: at(-3000), To: new("clean")},
			{Kind: changes.Setting, Key: description.Key{Section: description.Kubelet, Name: "maxPods"}, Time: at(-40), From: new("110"), To: new("37"), Source: "/k.yaml"},
		}
		n.found.Incidents = []health.Incident{{Check: "pods.start", Message: "no pod starts", Count: 1, Since: at(-39), Until: at(-30)}}
		n.found.Occurrences = []health.Occurrence{health.Occurred(at(-35), "OOMKill", "app", "app was killed")}
		n.found.History = []findings.TaintChange{{Time: at(-25), Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	})
	events := filepath.Join(t.TempDir(), "events.json")
	var text strings.Builder
	for i, e := range []corev1.Event{
		{Reason: "OOMKill", Type: "Warning", Message: "app was killed", LastTimestamp: metav1.NewTime(at(-35))},
		{Reason: "NodeNotSchedulable", Message: "Node w1 status is now: NodeNotSchedulable", LastTimestamp: metav1.NewTime(at(-25))},
		{Reason: "DisruptionBlocked", Message: "a budget forbids it", LastTimestamp: metav1.NewTime(at(-24))},
	} {
		e.Kind, e.APIVersion, e.Name, e.Namespace, e.InvolvedObject = "Event", "v1", fmt.Sprint("e", i), "default", corev1.ObjectReference{Kind: "Node", Name: "w1"}
		_ = json.NewEncoder(&text).Encode(e)
	}
	if err := os.WriteFile(events, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"the host booted after a clean shutdown", "11:20:00", "kubelet maxPods changed from 110 to 37 (/k.yaml)",
		"pods.start failed for 9 minutes", "It began 60 seconds after kubelet maxPods changed", "app was killed", "pods.start no longer fails",
		"the node was cordoned", "a budget forbids it", "the agent reported for the last time", "Ready is now Unknown",
	}
	out, exit := runOnFleet(t, []*fleetNode{node}, "timeline", "w1", "-f", events)
	if exit != 0 || !inOrder(out, want) || strings.Count(out, "\n") != 10 {
		t.Errorf("got %d:\n%s", exit, out)
	}
	if out, _ := runOnFleet(t, []*fleetNode{node}, "timeline", "w1", "--since", "1d", "-o", "json"); strings.Contains(out, "booted") || !strings.Contains(out, `"from": "110"`) {
		t.Errorf("with --since:\n%s", out)
	}
	if out, exit := runOnFleet(t, []*fleetNode{node}, "timeline", "w1", "--since", "yesterday"); exit != cli.ExitUsage {
		t.Errorf("a bad --since gave %d:\n%s", exit, out)
	}
}
