package nodeproc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Cluster is nodes with one secret, each under a directory of its own. Its
// methods are for one goroutine at a time.
type Cluster struct {
	// Nodes are named n1, n2 and so on, in the order in which they were added.
	Nodes []*Node

	binary, dir string
	settings    Settings
	peers       []string
}

// NewCluster lays out the founders of a cluster and starts none, so that the
// caller can first change one with [Node.Set]. Every node gets settings.
func NewCluster(binary, dir string, founders int, settings Settings) (*Cluster, error) {
	c := &Cluster{binary: binary, dir: dir, settings: Settings{"cluster.secret": rand.Text()}}
	maps.Copy(c.settings, settings)
	for range founders {
		n, err := c.Prepare(nil)
		if err != nil {
			return nil, err
		}
		c.peers = append(c.peers, n.PeerAddress())
	}
	for _, n := range c.Nodes {
		n.Set(Settings{"cluster.peers": c.peers})
	}
	return c, nil
}

// StartCluster founds a cluster, and returns once every node serves. After an
// error no process is left; otherwise the caller ends them with [Cluster.Stop] or
// [Cluster.Kill]. The context bounds only the start.
func StartCluster(ctx context.Context, binary, dir string, founders int, settings Settings) (*Cluster, error) {
	c, err := NewCluster(binary, dir, founders, settings)
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, errors.Join(err, c.Kill())
	}
	return c, nil
}

// Prepare lays out one more node, whose peers are the founders, and does not start it.
func (c *Cluster) Prepare(own Settings) (*Node, error) {
	port, err := FreePorts(4)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("n%d", len(c.Nodes)+1)
	n := &Node{
		binary: c.binary, dir: filepath.Join(c.dir, name),
		address: address{"pulsar://" + loopback(port), "http://" + loopback(port+1)},
	}
	n.Set(Settings{
		"node.name": name, "listen.pulsar": port, "listen.http": port + 1,
		"cluster.port": port + 2, "cluster.actor_port": port + 3, "cluster.peers": c.peers,
	})
	n.Set(c.settings)
	n.Set(own)
	c.Nodes = append(c.Nodes, n)
	return n, os.MkdirAll(n.dir, 0o700)
}

// Add has one more node join, and returns once it serves.
func (c *Cluster) Add(ctx context.Context, own Settings) (*Node, error) {
	n, err := c.Prepare(own)
	if err != nil {
		return nil, err
	}
	return n, n.Restart(ctx)
}

// Node returns the first node of that name, or nil.
func (c *Cluster) Node(name string) *Node {
	if i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.Name() == name }); i >= 0 {
		return c.Nodes[i]
	}
	return nil
}

// URL returns a pulsar:// address that lists every node.
func (c *Cluster) URL() string {
	var hosts []string
	for _, n := range c.Nodes {
		hosts = append(hosts, strings.TrimPrefix(n.URL(), "pulsar://"))
	}
	return "pulsar://" + strings.Join(hosts, ",")
}

// Start starts all nodes that do not run, at once, and returns when they serve.
func (c *Cluster) Start(ctx context.Context) error {
	return c.each(false, func(n *Node) error { return n.Restart(ctx) })
}

// Stop is [Node.Stop] of all nodes that run, at once.
func (c *Cluster) Stop() error { return c.each(true, (*Node).Stop) }

// Kill is [Node.Kill] of all nodes that run, at once.
func (c *Cluster) Kill() error { return c.each(true, (*Node).Kill) }

func (c *Cluster) each(running bool, act func(*Node) error) error {
	failures := make([]error, len(c.Nodes))
	var acts sync.WaitGroup
	for i, n := range c.Nodes {
		if n.Running() == running {
			acts.Go(func() {
				if err := act(n); err != nil {
					failures[i] = fmt.Errorf("%s: %w", n.Name(), err)
				}
			})
		}
	}
	acts.Wait()
	return errors.Join(failures...)
}
