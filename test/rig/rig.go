// Package rig runs a node inside a test, on a disk in memory that can lose its
// power, and gives the test real clients for it.
//
// It is a part of Geminga's tests and no API.
package rig

import (
	"cmp"
	"log/slog"
	"net/url"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
)

// A Node keeps its ports and its data across restarts.
type Node struct {
	Clients
	// Config and FS are read at each start.
	Config config.Config
	FS     vfs.FS
	// Log, if set, gets the whole log in place of the test's output.
	Log *slog.Logger
	// TLSURL and TLSAdminURL are empty if the node has no certificate.
	TLSURL, TLSAdminURL string

	t    testing.TB
	node *node.Node
}

// New returns a node that is not started, on free ports and a crashable disk.
func New(t testing.TB) *Node {
	n := &Node{t: t, Config: config.Default(), FS: vfs.NewCrashableMem()}
	n.Config.Listen.Pulsar, n.Config.Listen.HTTP, n.Config.Node.MinFreeDisk = 0, 0, 0
	n.Config.Listen.PulsarTLS, n.Config.Listen.HTTPS = 0, 0
	n.Config.Node.DataDir = "data" // The disk in memory takes "." for a name.
	t.Cleanup(n.Stop)
	return n
}

// Start returns a running node, whose settings adjust has changed.
func Start(t testing.TB, adjust ...func(*config.Config)) *Node {
	t.Helper()
	n := New(t)
	for _, fn := range adjust {
		fn(&n.Config)
	}
	n.Start()
	return n
}

// Start starts a node that is not running.
func (n *Node) Start() {
	n.t.Helper()
	log := slog.New(slog.NewTextHandler(n.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	var err error
	n.node, err = node.Start(n.t.Context(), n.Config, n.FS, cmp.Or(n.Log, log), nil)
	require.NoError(n.t, err)
	if n.URL == "" {
		n.T = n.t
		urls := n.node.URLs()
		n.URL, n.AdminURL, n.TLSURL, n.TLSAdminURL = urls.Pulsar, urls.HTTP, urls.PulsarTLS, urls.HTTPS
		if urls.HTTPS != "" {
			n.Config.Listen.PulsarTLS, n.Config.Listen.HTTPS = n.port(n.TLSURL), n.port(n.TLSAdminURL)
		}
		n.Config.Listen.Pulsar, n.Config.Listen.HTTP = n.port(n.URL), n.port(n.AdminURL)
	}
}

func (n *Node) port(address string) int {
	u, err := url.Parse(address)
	require.NoError(n.t, err)
	port, err := strconv.Atoi(u.Port())
	require.NoError(n.t, err)
	return port
}

// Stop stops the node gracefully, if it runs.
func (n *Node) Stop() {
	if n.node != nil {
		require.NoError(n.t, n.node.Close())
		n.node = nil
	}
}

// Restart stops the node gracefully and starts it again.
func (n *Node) Restart() {
	n.t.Helper()
	n.Stop()
	n.Start()
}
