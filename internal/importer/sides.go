package importer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/names"
)

// A side is the source or the target, to read from.
type side interface {
	Get(ctx context.Context, path string, answer any) error
	URL() string
}

type source struct {
	*rest.Pulsar
	credentials rest.Credentials
	service     string
}

type target struct {
	*rest.Client
	credentials rest.Credentials
	dryRun      bool
}

func namespacePath(ns names.Namespace) string {
	return rest.Path("/admin/v2/namespaces", ns.Tenant, ns.Local)
}

func topicsPath(domain names.Domain, ns names.Namespace) string {
	return rest.Path("/admin/v2/"+string(domain), ns.Tenant, ns.Local)
}

func topicPath(t names.Topic) string { return pathUnder("/admin/v2/"+string(t.Domain), t) }

func pathUnder(prefix string, t names.Topic) string {
	return prefix + segments(t.Namespace.Tenant, t.Namespace.Local, t.Local)
}

// segments also escapes a plus, which Pulsar would read as a space.
func segments(names ...string) string { return strings.ReplaceAll(rest.Path("", names...), "+", "%2B") }

// getIfAny leaves answer alone if there is no such thing. Pulsar also answers 404 for a
// route that is newer than it, and 405 for a feature that is turned off.
func getIfAny(ctx context.Context, from side, path string, answer any) error {
	err := from.Get(ctx, path, answer)
	if rest.Refused(err, http.StatusNotFound) || rest.Refused(err, http.StatusMethodNotAllowed) {
		return nil
	}
	return err
}

// write is the only way in which the target's routes are written to.
func (t target) write(ctx context.Context, method, path string, body any) error {
	return t.writeFor(ctx, method, path, body, nil)
}

func (t target) writeFor(ctx context.Context, method, path string, body, answer any) error {
	if t.dryRun {
		return nil
	}
	return t.Call(ctx, method, path, body, answer)
}

// create is a PUT of what may exist already.
func (t target) create(ctx context.Context, path string, body any) error {
	if err := t.write(ctx, http.MethodPut, path, body); !rest.Refused(err, http.StatusConflict) {
		return err
	}
	return nil
}

func (t target) broker(ctx context.Context, topic names.Topic) (link.Broker, error) {
	return lookup(ctx, t, t.credentials, topic)
}

func (s source) broker(ctx context.Context, topic names.Topic) (link.Broker, error) {
	if s.service != "" {
		return link.Lookup(ctx, link.Broker{URL: s.service, Credentials: s.credentials}, topic.String())
	}
	return lookup(ctx, s, s.credentials, topic)
}

// lookup never leads from an address with TLS to one without.
func lookup(ctx context.Context, at side, credentials rest.Credentials, topic names.Topic) (link.Broker, error) {
	var found struct {
		Plain  string `json:"brokerUrl"`
		Secure string `json:"brokerUrlTls"`
	}
	if err := at.Get(ctx, pathUnder("/lookup/v2/topic/"+string(topic.Domain), topic), &found); err != nil {
		return link.Broker{}, err
	}
	if strings.HasPrefix(strings.ToLower(at.URL()), "https:") {
		found.Plain = ""
	}
	if found.Plain == "" && found.Secure == "" {
		return link.Broker{}, fmt.Errorf("%s names no port for Pulsar's protocol that is as secure as its own; open one, or give the source's in --from-service", at.URL())
	}
	return link.Broker{URL: cmp.Or(found.Plain, found.Secure), Credentials: credentials}, nil
}
