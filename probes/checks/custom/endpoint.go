package custom

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// mostBody is how much of an answer is searched.
const mostBody = 1 << 20

// HTTPSpec checks the answer to a GET. It uses no proxy, and follows no redirect.
type HTTPSpec struct {
	URL string `json:"url"`
	// Status is the one that passes. Without it, any from 200 to 399 does.
	Status  int    `json:"status"`
	Matches string `json:"matches"`
	// CAFile is a path on the host.
	CAFile   string `json:"caFile"`
	Insecure bool   `json:"insecure"`

	// older is asked instead of a server that has no such page.
	older *HTTPSpec
}

// TCPSpec checks that a port takes a connection.
type TCPSpec struct {
	Address string `json:"address"`
}

func (s *HTTPSpec) attach(p *health.Check, h *host.Host, timeout time.Duration) error {
	target, err := url.Parse(s.URL)
	switch {
	case err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https":
		return errors.New("http.url must be a URL such as http://127.0.0.1:10256/healthz")
	case s.Status != 0 && (s.Status < 100 || s.Status > 599):
		return errors.New("http.status must be from 100 to 599")
	}
	matches, err := compile("http.matches", s.Matches)
	// A password or a query may be a secret.
	name := (&url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}).String()
	p.Reads, p.Run = name, func(ctx context.Context) health.Result {
		trust := &tls.Config{InsecureSkipVerify: s.Insecure}
		if s.CAFile != "" {
			pem, err := h.ReadText(s.CAFile)
			if trust.RootCAs = x509.NewCertPool(); err == nil && !trust.RootCAs.AppendCertsFromPEM([]byte(pem)) {
				err = errors.New("it holds no PEM certificate")
			}
			if err != nil {
				return health.Unreadable(s.CAFile, err)
			}
		}
		return within(ctx, name, timeout, func(ctx context.Context) (health.Result, error) { return s.get(ctx, name, trust, matches) })
	}
	return err
}

func (s *HTTPSpec) get(ctx context.Context, name string, trust *tls.Config, matches *regexp.Regexp) (health.Result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL, http.NoBody)
	if err != nil {
		return health.Result{}, err
	}
	client := http.Client{
		Transport:     &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	answer, err := client.Do(request)
	if err != nil {
		return health.Result{}, errors.Unwrap(err) // The outer error repeats the whole URL.
	}
	defer answer.Body.Close()
	if s.older != nil && answer.StatusCode == http.StatusNotFound {
		return s.older.get(ctx, s.older.URL, trust, matches)
	}
	if code := answer.StatusCode; s.Status != 0 && code != s.Status || s.Status == 0 && (code < http.StatusOK || code >= http.StatusBadRequest) {
		return failing("%s answers with status %d", name, code), nil
	}
	if matches != nil {
		if body, err := io.ReadAll(io.LimitReader(answer.Body, mostBody)); err != nil || !matches.Match(body) {
			return failing("the answer of %s does not match `%s`", name, s.Matches), err
		}
	}
	return health.Passed("%s answers with status %d", name, answer.StatusCode), nil
}

func (s *TCPSpec) attach(p *health.Check, timeout time.Duration) error {
	_, port, _ := net.SplitHostPort(s.Address)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return fmt.Errorf("tcp.address must be a host and a port, such as 127.0.0.1:53, and is %q", words.Line(s.Address, 100))
	}
	p.Reads, p.Run = "one TCP connection to "+s.Address, func(ctx context.Context) health.Result {
		return within(ctx, s.Address, timeout, func(ctx context.Context) (health.Result, error) {
			conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", s.Address)
			if err == nil {
				_ = conn.Close()
			}
			return health.Passed("%s takes a connection", s.Address), err
		})
	}
	return nil
}

// within gives an endpoint its time to answer, and words what went wrong.
func within(ctx context.Context, name string, timeout time.Duration, ask func(context.Context) (health.Result, error)) health.Result {
	ctx, cancel := bounded.WithTimeout(ctx, timeout, bounded.ErrNoAnswer)
	defer cancel()
	result, err := ask(ctx)
	_, unresolved := errors.AsType[*net.DNSError](err)
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return result
	case isUntrusted:
		return failing("%s answers with a certificate that is not trusted: %v", name, untrusted.Err)
	case health.Starved(err):
		return health.Unreadable(name, err)
	case unresolved: // Name servers that are away would fail the check on every node.
		return health.Undecided("NameNotResolved", "cannot look up %s: %v", name, err).WithRemedy("check the name, and this host's name servers")
	case ctx.Err() != nil:
		return failing("%s gave no answer in %s", name, timeout)
	default:
		return failing("%s does not answer: %v", name, err)
	}
}
