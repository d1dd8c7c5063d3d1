// Package apiserver holds one conversation with the API server that a host is about to join, or cannot reach.
package apiserver

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	// serverTimeout covers the whole conversation, from the name to the answer.
	serverTimeout = 5 * time.Second
	maxAnswer     = 64 << 10
)

// Server is the API server that a host is about to join. It is contacted once, directly and without credentials.
type Server struct {
	URL *url.URL
	// Roots is nil when the chain is not to be verified.
	Roots   *x509.CertPool
	Timeout time.Duration
	once    sync.Once
	contact Contact
}

// Step is a part of the conversation.
type Step int

// The steps.
const (
	Resolving Step = iota
	Connecting
	Handshaking
	Asking
	Finished
)

// Contact is what one conversation showed. It got as far as Reached, where Err stopped it.
type Contact struct {
	Reached Step
	Err     error

	Addresses []string
	Peer      string
	Chain     []*x509.Certificate
	Status    int
	Version   string
	// Offset is how far this host's clock is ahead, if the answer was dated.
	Offset time.Duration
	Dated  bool
}

// New reads --server and --server-ca. It returns nil when there is no address.
func New(h *host.Host, address, caFile string) (*Server, error) {
	if address == "" {
		if caFile != "" {
			return nil, errors.New("--server-ca needs --server")
		}
		return nil, nil
	}
	if !strings.Contains(address, "://") { // kubeadm join takes HOST:PORT.
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		// The text is not quoted, since it may hold a password.
		return nil, errors.New("--server must be an address such as https://10.0.0.10:6443, with no credentials")
	}
	server := &Server{URL: &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}, Timeout: serverTimeout}
	if caFile == "" {
		return server, nil
	}
	pem, err := h.Named(caFile).ReadText(caFile)
	if err != nil {
		return nil, fmt.Errorf("--server-ca: %w", err)
	}
	if server.Roots = x509.NewCertPool(); !server.Roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("--server-ca: %s holds no PEM certificate", caFile)
	}
	return server, nil
}

// Address returns the host and port.
func (s *Server) Address() string {
	return net.JoinHostPort(s.URL.Hostname(), cmp.Or(s.URL.Port(), "443"))
}

// Talk returns the one conversation that all the server checks share.
func (s *Server) Talk(ctx context.Context) *Contact {
	s.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, s.Timeout)
		defer cancel()
		s.contact.Err = s.converse(ctx, &s.contact)
		if timeout, ok := errors.AsType[net.Error](s.contact.Err); ok && timeout.Timeout() {
			s.contact.Err = fmt.Errorf("no answer in %s", words.Span(s.Timeout))
		}
	})
	return &s.contact
}

func (s *Server) converse(ctx context.Context, c *Contact) (err error) {
	if c.Addresses, err = net.DefaultResolver.LookupHost(ctx, s.URL.Hostname()); err != nil {
		return err
	}
	c.Reached = Connecting
	plain, err := (&net.Dialer{}).DialContext(ctx, "tcp", s.Address())
	if err != nil {
		return err
	}
	defer plain.Close()
	defer context.AfterFunc(ctx, func() { _ = plain.SetDeadline(time.Now()) })()
	c.Reached, c.Peer = Handshaking, plain.RemoteAddr().String()

	// Nothing secret is sent, and the chain is judged afterwards so that a bad one does not hide the clock.
	conn := tls.Client(plain, &tls.Config{ServerName: s.URL.Hostname(), InsecureSkipVerify: true})
	if err := conn.HandshakeContext(ctx); err != nil {
		return err
	}
	c.Reached, c.Chain = Asking, conn.ConnectionState().PeerCertificates
	return s.askVersion(conn, c)
}

// askVersion writes the request itself, so that neither a proxy nor a redirect can lead to another address.
func (s *Server) askVersion(conn net.Conn, c *Contact) error {
	target := *s.URL
	target.Path = strings.TrimSuffix(target.Path, "/") + "/version"
	request := &http.Request{Method: http.MethodGet, URL: &target, Header: http.Header{"User-Agent": {"nodevet"}}, Close: true}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxAnswer)), request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	c.Reached, c.Status = Finished, answer.StatusCode
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		// The header drops the fraction of its second.
		c.Offset, c.Dated = time.Since(date.Add(time.Second/2)), true
	}
	var body struct {
		GitVersion string `json:"gitVersion"`
	}
	if answer.StatusCode == http.StatusOK && json.NewDecoder(answer.Body).Decode(&body) == nil {
		c.Version = body.GitVersion
	}
	return nil
}
