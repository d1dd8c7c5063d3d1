package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nodevet/probes/description"
)

// hostWith has one setting of the kubelet's. A value of - leaves it out, and ? leaves the whole section unread.
func hostWith(name, maxPods string) *Host {
	setting := description.Setting{Key: description.Key{Section: description.Kubelet, Name: "maxPods"}, Value: maxPods}
	switch maxPods {
	case "-":
		return &Host{Name: name}
	case "?":
		setting = description.Setting{Key: description.Key{Section: description.Kubelet}, Unread: "denied"}
	}
	return &Host{Name: name, Settings: description.New(setting)}
}

func TestADifferenceNeedsOverTwoThirdsOfThePeersThatCanSay(t *testing.T) {
	for _, c := range []struct{ own, peers, want string }{
		{"37", "110", "is 37 here, and 110 on 1 of 1 peer"},
		{"37", "8 110 110 110", "is 37 here, and 110 on 3 of 4 peers"},
		{"37", "8 110 110", ""},
		{"110", "8 110 110 110", ""},
		{"37", "? ? 110 110", "is 37 here, and 110 on 2 of 2 peers"},
		{"-", "- 110 110 110", "is absent here, and 110 on 3 of 4 peers"},
		{"37", "110 - - -", "is 37 here, and absent on 3 of 4 peers"},
		{"?", "110 110", "the kubelet settings of w0 were not compared: denied"},
		{"37", "? ?", "the kubelet settings of its peers were not compared: denied"},
	} {
		var peers []*Host
		for i, value := range strings.Fields(c.peers) {
			peers = append(peers, hostWith(fmt.Sprint("w", i+1), value))
		}
		node := Compare(hostWith("w0", c.own), peers)
		said := slices.Clone(node.Doubts)
		for _, d := range node.Differences {
			said = append(said, strings.TrimPrefix(d.String(), "kubelet maxPods "))
		}
		if got := strings.Join(said, "; "); got != c.want {
			t.Errorf("%s among %s: got %q, want %q", c.own, c.peers, got, c.want)
		}
	}
}
