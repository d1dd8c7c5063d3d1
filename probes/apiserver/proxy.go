package apiserver

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"nodevet/probes/host/systemd"
	"nodevet/probes/words"
)

// ProxyFor returns the proxy that a Go program with these variables sends a request through, without its credentials.
func ProxyFor(server *url.URL, variables []string) string {
	values := systemd.Values(variables)
	either := func(name string) string { return cmp.Or(values[name], values[strings.ToLower(name)]) }
	config := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	if proxy, _ := config.ProxyFunc()(server); proxy == nil {
		return ""
	}
	if server.Scheme == "http" {
		return words.WithoutCredentials(config.HTTPProxy)
	}
	return words.WithoutCredentials(config.HTTPSProxy)
}
