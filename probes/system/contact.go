package system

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
	// serverPatience covers the whole conversation, from the name to the answer.
	serverPatience = 5 * time.Second
	maxAnswer      = 64 << 10
)

// Server is the API server that a host is about to join. It is contacted once, directly and without credentials.
type Server struct {
	url *url.URL
	// roots is nil when the chain is not to be verified.
	roots    *x509.CertPool
	patience time.Duration
	once     sync.Once
	contact  contact
}

// step is a part of the conversation.
type step int

const (
	resolving step = iota
	connecting
	handshaking
	asking
	finished
)

// contact is what one conversation showed. It got as far as reached, where err stopped it.
type contact struct {
	reached step
	err     error

	addresses []string
	peer      string
	chain     []*x509.Certificate
	status    int
	version   string
	// offset is how far this host's clock is ahead, if the answer was dated.
	offset time.Duration
	dated  bool
}

// NewServer reads --server and --server-ca. It returns nil when there is no address.
func NewServer(h *host.Host, address, caFile string) (*Server, error) {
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
	server := &Server{url: &url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}, patience: serverPatience}
	if caFile == "" {
		return server, nil
	}
	pem, err := h.Named(caFile).ReadText(caFile)
	if err != nil {
		return nil, fmt.Errorf("--server-ca: %w", err)
	}
	if server.roots = x509.NewCertPool(); !server.roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("--server-ca: %s holds no PEM certificate", caFile)
	}
	return server, nil
}

func (s *Server) address() string {
	return net.JoinHostPort(s.url.Hostname(), cmp.Or(s.url.Port(), "443"))
}

// talk returns the one conversation that all the server checks share.
func (s *Server) talk(ctx context.Context) *contact {
	s.once.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, s.patience)
		defer cancel()
		s.contact.err = s.converse(ctx, &s.contact)
		if timeout, ok := errors.AsType[net.Error](s.contact.err); ok && timeout.Timeout() {
			s.contact.err = fmt.Errorf("no answer in %s", words.Span(s.patience))
		}
	})
	return &s.contact
}

func (s *Server) converse(ctx context.Context, c *contact) (err error) {
	if c.addresses, err = net.DefaultResolver.LookupHost(ctx, s.url.Hostname()); err != nil {
		return err
	}
	c.reached = connecting
	plain, err := (&net.Dialer{}).DialContext(ctx, "tcp", s.address())
	if err != nil {
		return err
	}
	defer plain.Close()
	defer context.AfterFunc(ctx, func() { _ = plain.SetDeadline(time.Now()) })()
	c.reached, c.peer = handshaking, plain.RemoteAddr().String()

	// Nothing secret is sent, and the chain is judged afterwards so that a bad one does not hide the clock.
	conn := tls.Client(plain, &tls.Config{ServerName: s.url.Hostname(), InsecureSkipVerify: true})
	if err := conn.HandshakeContext(ctx); err != nil {
		return err
	}
	c.reached, c.chain = asking, conn.ConnectionState().PeerCertificates
	return s.askVersion(conn, c)
}

// askVersion writes the request itself, so that neither a proxy nor a redirect can lead to another address.
func (s *Server) askVersion(conn net.Conn, c *contact) error {
	target := *s.url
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
	c.reached, c.status = finished, answer.StatusCode
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		// The header drops the fraction of its second.
		c.offset, c.dated = time.Since(date.Add(time.Second/2)), true
	}
	var body struct {
		GitVersion string `json:"gitVersion"`
	}
	if answer.StatusCode == http.StatusOK && json.NewDecoder(answer.Body).Decode(&body) == nil {
		c.version = body.GitVersion
	}
	return nil
}
