package signature

// reporting are the errors of the kubelet's calls to the API server.
var reporting = []Signature{{
	In: Reporting, Pattern: `proxyconnect|socks connect|Proxy Authentication Required`, Fault: ProxyBlocks,
	Example: "proxyconnect tcp: dial tcp 127.0.0.1:3128: connect: connection refused",
	Remedy:  "add the API server's address to NO_PROXY in the kubelet's environment and restart it, or fix the proxy",
}, {
	In: Reporting, Pattern: `network is unreachable|unreachable network`, Fault: NoRoute,
	Example: "dial tcp 192.0.2.1:6443: connect: network is unreachable",
	Remedy:  "restore this host's default route",
}, {
	In: Reporting, Pattern: `connect: (?:operation not permitted|permission denied|invalid argument)|forbidden by its access permissions`, Fault: HostBlocks,
	Example: "dial tcp 192.0.2.1:6443: connect: operation not permitted",
	Remedy:  "remove the firewall rule or the route on this host that rejects it",
}, {
	In: Reporting, Pattern: `cannot assign requested address`, Fault: HostBlocks,
	Example: "dial tcp 192.0.2.1:6443: connect: cannot assign requested address",
	Remedy:  "this host has run out of source ports: find what holds them, or widen net.ipv4.ip_local_port_range",
}, {
	// A local resolver that times out may be waiting for a server elsewhere. One that refuses is not running.
	In: Reporting, Pattern: `(?:127\.0\.0\.(?:1|53)|\[::1\]):53: read: connection refused`, Fault: HostBlocks,
	Example: "lookup api.example on 127.0.0.53:53: read udp 127.0.0.1:4000->127.0.0.53:53: read: connection refused",
	Remedy:  "no name server answers on this host: start the local resolver, or correct /etc/resolv.conf",
}, {
	In: Reporting, Pattern: `dial tcp (?:127\.|\[::1\])`, Fault: LocalServerDown,
	Example: "dial tcp 127.0.0.1:6443: connect: connection refused",
	Remedy:  "start the load balancer or the API server that should listen there, or correct the server in the kubelet's kubeconfig",
}, {
	In: Reporting, Pattern: `is not allowed to modify node|can only access node lease|only its own Node`, Fault: NotAccepted,
	Example: `node "a" is not allowed to modify node "b"`,
	Remedy:  "the kubelet runs under another name than its certificate's: correct the host name or --hostname-override, and restart the kubelet",
}, {
	In: Reporting, Pattern: `x509:`, Fault: NotAccepted,
	Example: "x509: certificate signed by unknown authority",
	Remedy:  "check this host's clock, and the server and the CA in the kubelet's kubeconfig",
}, {
	In: Reporting, Pattern: `Unauthorized|provide credentials|system:anonymous|remote error: tls:`, Fault: NotAccepted,
	Example: "Unauthorized",
	Remedy:  "check the kubelet's client certificate; if the cluster's CA has changed, join the node again",
}}
