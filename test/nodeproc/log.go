package nodeproc

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
)

// Log returns all that the node has printed, over all its runs.
func (n *Node) Log() string { return n.LogSince(0) }

// LogSize returns the length of [Node.Log].
func (n *Node) LogSize() int {
	info, err := os.Stat(n.logPath())
	if err != nil {
		return 0
	}
	return int(info.Size())
}

// LogSince returns what the node has printed since its log had the given size.
func (n *Node) LogSince(offset int) string {
	file, err := os.Open(n.logPath())
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, int64(offset), math.MaxInt64))
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(text)
}

func (n *Node) logPath() string { return filepath.Join(n.dir, "node.log") }
