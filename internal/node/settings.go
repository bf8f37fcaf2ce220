package node

import (
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/topics"
)

// A budget divides node.memory. The rest is for the state of actors in use, for
// connections and their stacks, and for frames that are still arriving.
type budget struct{ engine, cache, inbound, outbound, idle int64 }

// sendCopies is how many times a send is in memory until it is durable: as it was
// read, in its block, and in Pebble's batch.
const sendCopies = 3

func divide(memory config.Size) budget {
	eighth := int64(memory) / 8
	return budget{engine: 2 * eighth, cache: eighth, inbound: eighth / sendCopies, outbound: eighth, idle: eighth / 4}
}

func topicSettings(node string, cfg config.Config) topics.Settings {
	b := cfg.Broker
	return topics.Settings{
		Node: node, LedgerEntries: int64(b.Ledger.MaxEntries), LedgerSize: int64(b.Ledger.MaxSize), LedgerAge: b.Ledger.MaxAge,
		SweepInterval: b.SweepInterval, IdleTimeout: b.IdleTopicTimeout,
		AutoCreateSubscriptions: b.AutoCreateSubscriptions, Deduplication: b.Deduplication,
		Archive: archiveSettings(cfg.Archive),
		Dispatch: dispatchers.Settings{
			MaxUnackedPerConsumer: int64(b.MaxUnackedPerConsumer), MaxUnackedPerSubscription: int64(b.MaxUnackedPerSubscription),
			SplitRanges: b.KeyShared == config.KeySharedRanges,
		},
	}
}

// EngineMemory returns Pebble's share of node.memory, in bytes.
func EngineMemory(memory config.Size) int64 { return divide(memory).engine }
