// Package geminga runs a Geminga node inside a Go program or test. A node is a
// message broker that Apache Pulsar's clients use unchanged.
//
// A node confirms a send or an ack only once it is on disk, so a node that is
// never closed loses nothing that it has confirmed.
package geminga

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/balancer"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
	"github.com/geminga-mq/geminga/internal/work"
)

// A Config holds a node's settings, in the shape of its YAML file: the key
// node.data_dir of geminga.example.yaml is the field Node.DataDir. Start from
// [DefaultConfig] or [LoadConfig]: the zero value is not valid. Its sections may
// gain lists, so do not compare them with ==.
type Config = config.Config

// A NamespaceConfig is an element of Config.Namespaces.
type NamespaceConfig = config.Namespace

// A PolicyConfig is an element of NamespaceConfig.Policies: its texts by their keys
// in YAML. A policy that is a single value has it under the empty key.
//
//	map[string]geminga.PolicyConfig{"retention": {"time": "3h", "size": "10GiB"}, "deduplication": {"": "true"}}
type PolicyConfig = config.Policy

// A Size is a number of bytes.
type Size = config.Size

// Units of [Size].
const (
	KiB = config.KiB
	MiB = config.MiB
	GiB = config.GiB
)

// DefaultConfig returns the settings of a single node on the loopback
// interface, with its data in ./data.
func DefaultConfig() Config { return config.Default() }

// LoadConfig reads settings as the geminga command does: from the YAML file at
// path, unless that is empty, and from GEMINGA_ variables.
func LoadConfig(path string) (Config, error) { return config.Load(path, nil) }

// An Option changes what a Config cannot say.
type Option func(*options)

type options struct {
	log       *slog.Logger
	balancers map[string]balancer.Balancer
	hosted    []HostedActor
}

// WithBalancer registers a balancer under a name that Config.Cluster.Balancer
// may then give. Register it on every node, since any may come to run it.
func WithBalancer(name string, b balancer.Balancer) Option {
	return func(o *options) { o.balancers[name] = b }
}

// A HostedActor is what actors.Keyed returns.
type HostedActor = work.Hosted

// Host runs the handlers of keyed actors from package actors inside the node,
// which is then one more of their workers: they take turns from the whole cluster,
// and need no credentials. [Start] returns once they are declared, and
// [Node.Close] drains them first.
func Host(actors ...HostedActor) Option {
	return func(o *options) { o.hosted = append(o.hosted, actors...) }
}

// WithLogger sends the node's log to log. By default it goes to standard error,
// as Config.Log says.
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// A Node is a running broker. Any goroutine may use it.
type Node struct{ node *node.Node }

// Start runs a node, and returns once it serves clients. A node of a cluster
// waits for its peers, so start several at once. The context bounds only the
// start; [Node.Close] stops the node.
func Start(ctx context.Context, cfg Config, opts ...Option) (*Node, error) {
	o := options{balancers: map[string]balancer.Balancer{}}
	for _, opt := range opts {
		opt(&o)
	}
	if o.log == nil {
		o.log = config.NewLogger(cfg.Log, os.Stderr)
	}
	n, err := node.Start(ctx, cfg, vfs.Default, o.log, node.Balancers(o.balancers))
	if err != nil {
		return nil, err
	}
	for _, actor := range o.hosted {
		if err := n.Host(ctx, actor); err != nil {
			return nil, errors.Join(err, n.Close())
		}
	}
	return &Node{n}, nil
}

// URL returns the address for Pulsar's clients, such as pulsar://127.0.0.1:6650.
func (n *Node) URL() string { return n.node.URLs().Pulsar }

// AdminURL returns the address of the HTTP API, such as http://127.0.0.1:8080.
func (n *Node) AdminURL() string { return n.node.URLs().HTTP }

// TLSURL returns the pulsar+ssl:// address, or "" if the node has no certificate.
func (n *Node) TLSURL() string { return n.node.URLs().PulsarTLS }

// TLSAdminURL returns the https:// address, or "" if the node has no certificate.
func (n *Node) TLSAdminURL() string { return n.node.URLs().HTTPS }

// Close hands the node's bundles to other nodes, if there are any, confirms what
// clients have already sent, closes their connections and releases the ports and
// the data directory. It may be called more than once.
func (n *Node) Close() error { return n.node.Close() }
