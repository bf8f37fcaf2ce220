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
