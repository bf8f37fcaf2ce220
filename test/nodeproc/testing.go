package nodeproc

import "testing"

// StartForTest starts a node in a temporary directory, or fails the test. When
// the test ends, a node that should be running must stop cleanly, and a failed
// test prints the node's log.
func StartForTest(t testing.TB, settings Settings) *Node {
	t.Helper()
	binary, err := Binary()
	if err != nil {
		t.Fatal(err)
	}
	n, err := Start(t.Context(), binary, t.TempDir(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if n.process != nil {
			if err := n.Stop(); err != nil {
				t.Error(err)
			}
		}
		if t.Failed() {
			t.Logf("the node's log:\n%s", n.Log())
		}
	})
	return n
}

// ClusterForTest is [NewCluster] in a temporary directory, and starts no node.
// When the test ends, the nodes are killed, none may have died by itself, and a
// failed test prints their logs.
func ClusterForTest(t testing.TB, founders int, settings Settings) *Cluster {
	t.Helper()
	binary, err := Binary()
	if err != nil {
		t.Fatal(err)
	}
	c, err := NewCluster(binary, t.TempDir(), founders, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Kill(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			for _, n := range c.Nodes {
				t.Logf("the log of %s:\n%s", n.Name(), n.Log())
			}
		}
	})
	return c
}
