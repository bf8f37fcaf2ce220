// Package rest is how every operator command calls a node's HTTP routes. It is a
// part of the command line and no API.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
)

const (
	dialTime = 5 * time.Second
	// callTime outlasts the node's own patience with a bundle that moves.
	callTime = 2 * time.Minute
	// maxAnswer is the largest answer that is read, in bytes.
	maxAnswer = 256 << 20
)

// A Client calls one node. It may be used from any goroutine.
type Client struct {
	url         string
	credentials Credentials
	unusable    error // why the credentials could not be read
	http        *http.Client
}

// AddFlags gives root the global flags that For reads.
func AddFlags(root *cobra.Command) {
	root.PersistentFlags().String("admin-url", cmp.Or(os.Getenv("GEMINGA_ADMIN_URL"), "http://127.0.0.1:8080"),
		"the broker's HTTP `URL`; also GEMINGA_ADMIN_URL")
	AddCredentialFlags(root.PersistentFlags(), "")
}

// For returns a client of the node that a command's flags and the environment name.
func For(cmd *cobra.Command) *Client {
	credentials, err := CredentialsOf(cmd)
	c := newClient(cmd.Flag("admin-url").Value.String(), credentials)
	c.unusable = err
	return c
}

// New returns a client of the node at an http:// or https:// address. The token
// may be empty.
func New(address, token string) *Client { return newClient(address, Credentials{Token: token}) }

func newClient(address string, credentials Credentials) *Client {
	// Commands make few calls, and a connection that is not kept needs no closing.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTime}).DialContext, DisableKeepAlives: true,
		TLSClientConfig: credentials.TLS,
	}
	return &Client{url: strings.TrimRight(address, "/"), credentials: credentials, http: &http.Client{
		Transport: transport,
		// A node never redirects, and following one would turn a write into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// URL returns the node's address.
func (c *Client) URL() string { return c.url }

// Path returns prefix with each name after it, escaped as one segment.
func Path(prefix string, names ...string) string {
	for _, name := range names {
		if name == "." || name == ".." { // These would step through the path.
			prefix += "/" + strings.Repeat("%2E", len(name))
		} else {
			prefix += "/" + url.PathEscape(name)
		}
	}
	return prefix
}

// An Answer is what a node sent in reply to a call that succeeded.
type Answer struct {
	Header http.Header
	Body   []byte
}

// Get is Call for a request that only reads.
func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.Call(ctx, http.MethodGet, path, nil, answer)
}

// Call is Do that decodes JSON into answer, unless that is nil or the node sent no body.
func (c *Client) Call(ctx context.Context, method, path string, body, answer any) error {
	got, err := c.Do(ctx, method, path, body)
	if err != nil || answer == nil || len(got.Body) == 0 {
		return err
	}
	if err := json.Unmarshal(got.Body, answer); err != nil {
		return fmt.Errorf("%s does not answer as a node does: %w; is it a node's listen.http?", c.url, err)
	}
	return nil
}

// Do sends body as JSON, unless it is nil. The path is escaped, and may end in a
// query. If the node says no, the error is a *Refusal.
func (c *Client) Do(ctx context.Context, method, path string, body any) (Answer, error) {
	call, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	req, err := c.request(call, method, path, body)
	if err != nil {
		return Answer{}, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return Answer{}, c.unanswered(ctx, err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer))
	switch {
	case err != nil:
		return Answer{}, c.unanswered(ctx, err)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return Answer{}, c.refusal(resp, text)
	}
	return Answer{Header: resp.Header, Body: text}, nil
}

func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	var text []byte
	if body != nil {
		var err error
		if text, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(text))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, cli.Usage("--admin-url or GEMINGA_ADMIN_URL is %q: want http://HOST:PORT", c.url)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	c.credentials.sign(req)
	return req, nil
}

func (c *Client) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("stopped waiting for %s, which may still do what was asked: %w", c.url, ctx.Err())
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s is not trusted: %w; name its authority with --ca", c.url, err)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return cli.WithStatus(cli.Unavailable, fmt.Errorf("no node at %s: %w; set --admin-url or GEMINGA_ADMIN_URL", c.url, err))
	}
	return cli.WithStatus(cli.Unavailable, fmt.Errorf("no answer from %s: %w", c.url, err))
}
