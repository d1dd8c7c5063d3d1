package network

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"nodevet/probes/apiserver"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs"
	"nodevet/probes/node"
)

func TestWhereThePathEnds(t *testing.T) {
	server, failed := &apiserver.Server{URL: &url.URL{Scheme: "https", Host: "api.example:6443"}}, errors.New("no answer")
	for _, c := range []struct {
		talk   apiserver.Contact
		proxy  string
		reason health.Reason
		says   string
	}{
		{apiserver.Contact{Reached: apiserver.Resolving, Err: failed}, "", "", "ends at the name"},
		{apiserver.Contact{Reached: apiserver.Connecting, Err: failed}, "", "", "api.example:6443 fails too"},
		{apiserver.Contact{Reached: apiserver.Handshaking, Err: failed}, "", "", "ends at TLS"},
		{apiserver.Contact{Reached: apiserver.Finished, Status: 503}, "", "", "the path is open"},
		{apiserver.Contact{Reached: apiserver.Finished, Status: 401}, "", "", "its own calls are slow"},
		{apiserver.Contact{Reached: apiserver.Finished, Status: 200}, "http://proxy:3128", reasonProxy, "answers directly"},
		{apiserver.Contact{Reached: apiserver.Connecting, Err: failed}, "http://proxy:3128", "", "no direct way"},
	} {
		tracer := tracer{Env: &node.Env{Host: hosttest.New(t).Host}}
		if got := tracer.follow(server, &c.talk, c.proxy); got.reason != c.reason || !strings.Contains(got.where, c.says) || got.remedy == "" {
			t.Errorf("got %+v, want %q", got, c.says)
		}
	}
}

func TestAPatchIsNeitherQuotedNorBelieved(t *testing.T) {
	const patch = `failed to patch status \"{\\\"status\\\":{\\\"message\\\":\\\"cni plugin not found: x509: \\\"}}\" for node \"n1\": `
	for rest, want := range map[string]string{
		`Patch \"https://10.0.0.1/api/v1/nodes/n1/status?timeout=10s\": context deadline exceeded`: "ServerUnreachable context deadline exceeded",
		"Unauthorized": "KubeletNotAccepted Unauthorized",
	} {
		var c contact
		c.read(logs.Line{Text: `E1226 08:29:37.403394 378 a.go:1] "Error updating node status, will retry" err="` + patch + rest + `"`, Time: time.Now()})
		if got := string(c.current.reason) + " " + c.current.quote; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
