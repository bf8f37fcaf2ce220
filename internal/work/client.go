package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// Protocol is the value of the Upgrade header that begins a stream.
const Protocol = "geminga-work/1"

// A Key is what the HTTP routes say of a key.
type Key struct {
	Key string `json:"key"`
	// HasState is false for a key with only timers or a failure.
	HasState bool       `json:"hasState"`
	State    []byte     `json:"state,omitempty"`
	Version  uint32     `json:"version"`
	Timers   []KeyTimer `json:"timers,omitempty"`
	// Failures are those of the message or timer that holds the key, and Cause the last.
	Failures uint32 `json:"failures,omitempty"`
	Cause    string `json:"cause,omitempty"`
}

// plainKey is a Key without its methods.
type plainKey Key

// An exactKey has a name that is not UTF-8 in base64 too, since JSON's strings cannot hold it.
type exactKey struct {
	plainKey
	Exact []byte `json:"keyBase64,omitempty"`
}

// MarshalJSON adds keyBase64 for a name that is not UTF-8.
func (k Key) MarshalJSON() ([]byte, error) {
	exact := exactKey{plainKey: plainKey(k)}
	if !utf8.ValidString(k.Key) {
		exact.Exact = []byte(k.Key)
	}
	return json.Marshal(exact)
}

// UnmarshalJSON takes the name from keyBase64, if that is there.
func (k *Key) UnmarshalJSON(data []byte) error {
	var exact exactKey
	err := json.Unmarshal(data, &exact)
	if *k = Key(exact.plainKey); exact.Exact != nil {
		k.Key = string(exact.Exact)
	}
	return err
}

// A KeyTimer is a timer that has yet to fire, at a time in Unix milliseconds.
type KeyTimer struct {
	Name string `json:"name"`
	Due  int64  `json:"due"`
}

// A Page is some of an actor's keys. Next, unless empty, asks for those after them.
type Page struct {
	Keys []Key  `json:"keys"`
	Next string `json:"next,omitempty"`
}

// Path returns the route of an actor named "name" or "tenant/namespace/name".
func Path(actor string) (string, error) {
	parts := strings.Split(actor, "/")
	if len(parts) == 1 {
		parts = []string{"public", "default", actor}
	}
	path := "/api/v1/keyed"
	for _, part := range parts {
		if len(parts) != 3 || strings.Trim(part, ".") == "" {
			return "", &Refusal{Reason: fmt.Sprintf("keyed actor %.80q: write it as name or tenant/namespace/name", actor)}
		}
		path += "/" + escape(part)
	}
	return path, nil
}

// escape leaves no plus in a path's segment, since servers differ on whether that is a space.
func escape(segment string) string { return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20") }

// A Client reaches nodes over HTTP. Any goroutine may use it.
type Client struct {
	// URLs are the nodes' HTTP addresses. It keeps to one until that fails.
	URLs []string
	// Transport must speak HTTP/1.1. It adds the credentials, if there are any.
	Transport http.RoundTripper

	current atomic.Int64
}

// Join implements [Node].
func (c *Client) Join(ctx context.Context, d *Declaration) (*Stream, error) {
	resp, err := c.get(ctx, d.Actor, "/work", http.Header{"Connection": {"Upgrade"}, "Upgrade": {Protocol}})
	if err != nil {
		return nil, err
	}
	raw, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || resp.StatusCode != http.StatusSwitchingProtocols {
		defer resp.Body.Close()
		return nil, refusalOf(resp)
	}
	stream, err := Open(ctx, raw, d)
	if err != nil {
		c.current.Add(1)
	}
	return stream, err
}

// Get implements [Node]. An actor that does not exist is a *[Refusal].
func (c *Client) Get(ctx context.Context, actor, key string) (*State, error) {
	resp, err := c.get(ctx, actor, "/state?key="+url.QueryEscape(key), http.Header{})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, refusalOf(resp)
	}
	var found Key
	if err := json.NewDecoder(resp.Body).Decode(&found); err != nil {
		return nil, fmt.Errorf("read the state of %s: %w", actor, err)
	}
	return found.Stored(), nil
}

// Stored returns the key's state, or nil if it has none.
func (k Key) Stored() *State {
	if !k.HasState {
		return nil
	}
	return &State{Data: k.State, Version: k.Version}
}

func (c *Client) get(ctx context.Context, actor, rest string, header http.Header) (*http.Response, error) {
	path, err := Path(actor)
	if err != nil {
		return nil, err
	}
	return c.getPath(ctx, path+rest, header)
}

// getPath tries each node once.
func (c *Client) getPath(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	var err error = &Refusal{Reason: "keyed actors need a node's HTTP address, and none is set"}
	first := c.current.Load()
	for i := range int64(len(c.URLs)) {
		base := strings.TrimSuffix(c.URLs[(first+i)%int64(len(c.URLs))], "/")
		req, bad := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
		if bad != nil {
			return nil, &Refusal{Reason: bad.Error()}
		}
		req.Header = header.Clone()
		var resp *http.Response
		if resp, err = c.Transport.RoundTrip(req); err != nil {
			err = fmt.Errorf("reach %s: %w", req.URL.Host, err)
			if ctx.Err() != nil {
				// A node that is frozen would use up the time of every later call too.
				c.current.Store(first + i + 1)
				break
			}
			continue
		}
		if resp.StatusCode < http.StatusInternalServerError {
			c.current.Store(first + i)
			return resp, nil
		}
		err = errors.Join(refusalOf(resp), resp.Body.Close())
	}
	return nil, err
}

func refusalOf(resp *http.Response) *Refusal {
	var body struct{ Reason string }
	if json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&body) != nil || body.Reason == "" {
		body.Reason = "the server answered " + resp.Status + "; keyed actors need a Geminga node's HTTP address"
	}
	return &Refusal{Reason: body.Reason, Passing: resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests}
}
