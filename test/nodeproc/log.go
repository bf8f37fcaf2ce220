package nodeproc

import (
	"fmt"
	"os"
	"path/filepath"
)

// Log returns all that the node has printed, over all its runs.
func (n *Node) Log() string { return n.logSince(0) }

func (n *Node) logSince(offset int) string {
	text, err := os.ReadFile(n.logPath())
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(text[min(offset, len(text)):])
}

func (n *Node) logPath() string { return filepath.Join(n.dir, "node.log") }
