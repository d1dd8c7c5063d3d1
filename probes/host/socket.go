package host

import "strings"

// SocketPath returns the file behind an endpoint such as unix:///run/a.sock or npipe:////./pipe/a.
func SocketPath(endpoint string) string {
	if pipe, isPipe := strings.CutPrefix(endpoint, "npipe:"); isPipe {
		return `\\` + strings.ReplaceAll(strings.TrimLeft(pipe, `/\`), "/", `\`)
	}
	return strings.TrimPrefix(endpoint, "unix://")
}
