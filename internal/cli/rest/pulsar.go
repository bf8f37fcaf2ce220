package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/geminga-mq/geminga/internal/cli"
)

const (
	maxRedirects = 10
	idleConns    = 32
)

// With is [New] with any credentials.
func With(address string, credentials Credentials) *Client { return newClient(address, credentials) }

// KeepAlive has a client that is yet to be used keep its connections, for a command
// that makes many calls. The result closes them.
func (c *Client) KeepAlive() (closeAll func()) {
	transport := c.http.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.MaxIdleConnsPerHost = false, idleConns
	return transport.CloseIdleConnections
}

// A Pulsar reads the routes of an Apache Pulsar, and cannot write to them. Unlike a
// node, a broker redirects to a topic's owner, and does not always refuse in JSON.
type Pulsar struct {
	client *Client
	// Close ends the connections that are kept.
	Close func()
}

// NewPulsar returns a reader of the broker at an http:// or https:// address.
func NewPulsar(address string, credentials Credentials) *Pulsar {
	c := newClient(address, credentials)
	c.http.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		switch {
		case len(via) > maxRedirects:
			return fmt.Errorf("it redirects more than %d times", maxRedirects)
		case via[0].URL.Scheme == "https" && req.URL.Scheme != "https":
			return fmt.Errorf("it redirects to %s without TLS", req.URL.Host)
		}
		credentials.sign(req)
		return nil
	}
	return &Pulsar{client: c, Close: c.KeepAlive()}
}

// URL returns the broker's address.
func (p *Pulsar) URL() string { return p.client.url }

// Get is [Client.Get]. Every status that is no success makes a *Refusal.
func (p *Pulsar) Get(ctx context.Context, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	req, err := p.client.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := p.client.http.Do(req)
	if err != nil {
		return p.unanswered(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer))
	switch {
	case err != nil:
		return p.unanswered(err)
	case resp.StatusCode >= http.StatusMultipleChoices:
		var said struct{ Reason string }
		_ = json.Unmarshal(text, &said) // Jetty's own refusals are HTML.
		return &Refusal{Status: resp.StatusCode, Reason: fmt.Sprintf("GET %s%s: %.300q", p.URL(), path, cmp.Or(said.Reason, resp.Status))}
	case len(text) == 0:
		return nil
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("GET %s%s: the answer is not Pulsar's: %w", p.URL(), path, err)
	}
	return nil
}

func (p *Pulsar) unanswered(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s is not trusted: %w; name its authority with --from-ca", p.URL(), err)
	}
	return cli.WithStatus(cli.Unavailable, fmt.Errorf("no answer from %s: %w", p.URL(), err))
}
