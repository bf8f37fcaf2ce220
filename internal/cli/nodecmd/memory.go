package nodecmd

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
)

// elbowRoom is what actors, connections and garbage need besides the shares of
// node.memory, if the collector is not to run all the time.
const elbowRoom = 128 * config.MiB

// heapLimit leaves an eighth of the budget for what Go does not count or cannot
// foresee: the program itself, and for a moment a new memtable. A budget under
// 512 MiB has no room for that, and gets up to an eighth more than it says.
func heapLimit(budget config.Size) int64 {
	eighth := budget / 8
	return int64(min(max(5*eighth+elbowRoom, 7*eighth), 9*eighth))
}

// limitMemory makes the collector work harder before the heap doubles past the node's budget.
func limitMemory(budget config.Size) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := heapLimit(budget)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		// Pebble then allocates outside the heap, where the collector does not count it.
		limit -= node.EngineMemory(budget)
	}
	debug.SetMemoryLimit(limit)
}
