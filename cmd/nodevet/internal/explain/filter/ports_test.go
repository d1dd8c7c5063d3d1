package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestHostPortsClashByAddressAndProtocol(t *testing.T) {
	port := func(fields string) string {
		return "containers: [{name: c, ports: [{containerPort: 53, hostPort: 53, " + fields + "}]}]"
	}
	checkPlacements(t, map[string]placement{
		"same port":      {fixture.App(port("")) + web("a1", port("")), "a1:hostPort"},
		"other protocol": {fixture.App(port("protocol: UDP")) + web("a1", port("")), ""},
		"every address":  {fixture.App(port("hostIP: 0.0.0.0")) + web("a1", port("hostIP: 10.0.0.1")), "a1:hostPort"},
	})
}
