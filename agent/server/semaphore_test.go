package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type slowReader struct{ *httptest.ResponseRecorder }

func (r slowReader) Write(data []byte) (int, error) {
	time.Sleep(time.Minute)
	return r.ResponseRecorder.Write(data)
}

func TestPagesAreBuiltInTurnAndSentSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clients = 10
		handler := Routes{Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			_, _ = io.WriteString(w, "page")
		})}.handler()
		start := time.Now()
		var group sync.WaitGroup
		for range clients {
			group.Go(func() {
				client := slowReader{httptest.NewRecorder()}
				if handler.ServeHTTP(client, httptest.NewRequest(http.MethodGet, "/metrics", nil)); client.Body.String() != "page" {
					t.Errorf("got %q", client.Body)
				}
			})
		}
		group.Wait()
		if took, want := time.Since(start), clients*time.Second+time.Minute; took != want {
			t.Errorf("took %s on the fake clock, want %s", took, want)
		}
	})
}
