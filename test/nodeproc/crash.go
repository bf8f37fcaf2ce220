package nodeproc

import (
	"os"
	"path/filepath"
	"sync"
)

var buildFragileOnce = sync.OnceValues(func() (string, error) { return build("fragile", "./test/nodeproc/fragile") })

// MakeFragile lets [Cluster.CrashAt] and [Cluster.StallAt] act on the nodes, from their next start on.
func (c *Cluster) MakeFragile() (err error) {
	c.binary, err = buildFragileOnce()
	for _, n := range c.Nodes {
		n.binary = c.binary
	}
	return err
}

// CrashAt has the first node that logs the given message die there, by SIGKILL.
func (c *Cluster) CrashAt(step string) error {
	return os.WriteFile(filepath.Join(c.dir, "crash-at"), []byte(step), 0o600)
}

// StallAt has the first node that logs the given message lose a second there, in
// the goroutine that logs it.
func (c *Cluster) StallAt(step string) error {
	return os.WriteFile(filepath.Join(c.dir, "stall-at"), []byte(step), 0o600)
}

// Crashed returns a node that has ended unasked, which no longer counts as running, or nil.
func (c *Cluster) Crashed() *Node {
	for _, n := range c.Nodes {
		// Any other end is the node's own doing, which Stop and Kill report.
		if n.Running() && n.process.ended() && n.process.cmd.ProcessState.ExitCode() < 0 {
			n.process = nil
			return n
		}
	}
	return nil
}
