package kit

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

// processBuckets have 32 maps each, with a lock for each map.
const processBuckets = 16

// shrink cuts down Proto.Actor's table of processes, which nothing may be using yet. It
// comes with 32,768 maps, and each keeps its memory once an id has fallen into it. Every
// Ask takes an id, so a node would grow by 9 MiB over its first hours, as if by a leak.
func shrink(processes *actor.ProcessRegistryValue) {
	table, builtIn := processes.LocalPIDs, map[string]actor.Process{}
	for _, bucket := range table.LocalPIDs {
		bucket.IterCb(func(id string, process any) { builtIn[id] = process.(actor.Process) })
	}
	table.LocalPIDs = slices.Clone(table.LocalPIDs[:processBuckets])
	for id, process := range builtIn {
		processes.Add(process, id)
	}
}
