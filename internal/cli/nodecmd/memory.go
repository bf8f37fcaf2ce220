package nodecmd

import (
	"os"
	"runtime/debug"

	"github.com/geminga-mq/geminga/internal/config"
)

// limitMemory makes the collector work harder before the heap doubles past the
// node's budget. The extra quarter is for stacks, connections and garbage.
func limitMemory(budget config.Size) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(budget + budget/4))
	}
}
