package server

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"nodevet/probes/health"
)

func testRoutes(ready bool) Routes {
	return Routes{
		Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		Status:  func() health.Report { return health.Report{} },
		Alive:   func() bool { return true },
		Ready:   func() bool { return ready },
	}
}

func TestRoutes(t *testing.T) {
	exposed := testRoutes(true)
	exposed.ExposeStatus = true
	const near, far = "127.0.0.1:9", "192.0.2.1:9"
	for _, c := range []struct {
		routes             Routes
		method, path, peer string
		want               int
	}{
		{testRoutes(true), "GET", "/metrics", far, 200},
		{testRoutes(true), "GET", "/status", near, 200},
		{testRoutes(true), "GET", "/status", far, 403},
		{exposed, "GET", "/status", far, 200},
		{testRoutes(true), "POST", "/metrics", near, 405},
		{testRoutes(true), "GET", "/debug/pprof/", near, 404},
		{testRoutes(false), "GET", "/healthz", far, 200},
		{testRoutes(false), "GET", "/readyz", far, 503},
	} {
		request, response := httptest.NewRequest(c.method, c.path, http.NoBody), httptest.NewRecorder()
		request.RemoteAddr = c.peer
		if c.routes.handler().ServeHTTP(response, request); response.Code != c.want {
			t.Errorf("%s %s from %s: got %d, want %d", c.method, c.path, c.peer, response.Code, c.want)
		}
	}
}

func TestATakenPortSaysWhoHasIt(t *testing.T) {
	for publishes, want := range map[bool]error{true: ErrHeldByPublisher, false: ErrHeldByAgent} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		routes := testRoutes(true)
		routes.Publishes = publishes
		go func() { _ = Serve(t.Context(), listener, routes, slog.New(slog.DiscardHandler)) }()
		if _, err := Listen(t.Context(), listener.Addr().String()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	if _, err := Listen(t.Context(), stranger.Listener.Addr().String()); err == nil || errors.Is(err, ErrHeldByAgent) {
		t.Errorf("got %v", err)
	}
}
