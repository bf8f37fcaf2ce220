// Package rig runs a node inside a test, on a disk in memory that can lose its
// power, and gives the test real clients for it.
//
// It is a part of Geminga's tests and no API.
package rig

import (
	"cmp"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
	"github.com/geminga-mq/geminga/test/ports"
	"github.com/geminga-mq/geminga/test/powercut"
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

// New returns a node that is not started, on ports of its own and a [powercut.Disk].
func New(t testing.TB) *Node {
	t.TempDir() // The first call orders the removal of all, which so comes after the node's stop.
	free, err := ports.Reserve(4)
	require.NoError(t, err)
	t.Cleanup(free.Release)
	n := &Node{Clients: Clients{T: t}, t: t, Config: config.Default(), FS: powercut.New()}
	listen := &n.Config.Listen
	listen.Pulsar, listen.HTTP, listen.PulsarTLS, listen.HTTPS = free.First, free.First+1, free.First+2, free.First+3
	n.Config.Node.MinFreeDisk = 0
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
	if n.URL == "" { // Clients may be reading these during a restart.
		urls := n.node.URLs()
		n.URL, n.AdminURL, n.TLSURL, n.TLSAdminURL = urls.Pulsar, urls.HTTP, urls.PulsarTLS, urls.HTTPS
	}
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
