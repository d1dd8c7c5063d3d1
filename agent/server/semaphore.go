package server

import (
	"bytes"
	"net/http"
)

// semaphore lets one page be built at a time. Hundreds at once would keep the checks from the CPU until the daemons
// that they ask seemed hung.
type semaphore chan struct{}

// guard sends each page only once it has let go, so that a client that does not read holds up nobody.
func (s semaphore) guard(build http.Handler) http.HandlerFunc {
	var lastSize int // It belongs to whoever holds the semaphore.
	return func(w http.ResponseWriter, request *http.Request) {
		page := heldPage{ResponseWriter: w}
		select {
		case s <- struct{}{}:
		case <-request.Context().Done():
			return
		}
		func() {
			defer func() { <-s }()
			page.body.Grow(lastSize + lastSize/16)
			build.ServeHTTP(&page, request)
			lastSize = page.body.Len()
		}()
		_, _ = page.body.WriteTo(w) // It fails only when the client has gone.
	}
}

type heldPage struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (p *heldPage) Write(data []byte) (int, error) { return p.body.Write(data) }
