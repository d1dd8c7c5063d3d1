// Package server serves the agent's routes. A request reads the latest snapshot and never touches the host.
package server

import (
	"encoding/json"
	"io"
	"net/http"
	"net/netip"

	"nodevet/probes/health"
)

// roleHeader tells another agent on this node what the one that holds the port is doing.
const (
	roleHeader     = "Nodevet-Role"
	rolePublisher  = "publisher"
	roleStandalone = "standalone"
)

// Routes is what the server serves.
type Routes struct {
	Metrics http.Handler
	Status  func() health.Report
	// Alive is whether the agent's own loop runs, whatever the host's state. Ready is whether every check has run once.
	Alive, Ready func() bool
	// ExposeStatus serves /status to other hosts too.
	ExposeStatus bool
	Publishes    bool
}

func (r Routes) handler() http.Handler {
	mux := http.NewServeMux()
	building := make(semaphore, 1)
	mux.Handle("GET /metrics", building.guard(r.Metrics))
	mux.Handle("GET /status", building.guard(http.HandlerFunc(r.serveStatus)))
	mux.Handle("GET /healthz", r.answer(r.Alive, "the agent's loop has stalled"))
	mux.Handle("GET /readyz", r.answer(r.Ready, "the first checks are still running"))
	return http.MaxBytesHandler(mux, 0)
}

func (r Routes) answer(good func() bool, complaint string) http.HandlerFunc {
	role := roleStandalone
	if r.Publishes {
		role = rolePublisher
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(roleHeader, role)
		if !good() {
			http.Error(w, complaint, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

func (r Routes) serveStatus(w http.ResponseWriter, request *http.Request) {
	if peer, err := netip.ParseAddrPort(request.RemoteAddr); !r.ExposeStatus && (err != nil || !peer.Addr().IsLoopback()) {
		http.Error(w, "/status is served on loopback only, unless the agent has --expose-status", http.StatusForbidden)
		return
	}
	if !r.Ready() {
		r.answer(r.Ready, "the first checks are still running")(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(r.Status()) // It fails only when the client has gone.
}
