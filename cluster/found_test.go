package cluster

import (
	"context"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// A willingBus creates any log.
type (
	willingBus struct{ Bus }
	willingLog struct{ Log }
)

func (willingBus) Embedded() bool { return true }
func (willingBus) Log(string) Log { return willingLog{} }

func (willingLog) Create(context.Context, persistence.LogSpec) error { return nil }

// A keeper of the parent would find its bundle gone, and drop the children's data.
func TestFoundingForgetsTheCopiesOfAnAttemptThatWasCutShort(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 4 << 20, Log: log})
	require.NoError(t, err)
	defer store.Close()
	system := kit.NewSystem(log)
	defer system.Close()
	alone := func(commands ...catalog.Command) {
		require.NoError(t, catalog.Offline(t.Context(), system, store, commands))
	}
	parent := names.Bundle{Number: 1, Namespace: 1, Range: names.Ranges(1)[0]}
	alone(catalog.Seed{Cluster: "c", Bundles: 1})
	// This stands for an attempt that has ended just before its last step.
	require.NoError(t, store.Inherit(persistence.Mark{Bundle: parent}))

	alone(catalog.PlanSplit{Bundle: parent, At: 1}, catalog.FinishSplit{Bundle: parent})
	m := &Member{cfg: Config{System: system, Store: store, Log: log, Replicas: 1}, id: "a", nats: willingBus{}}
	require.NoError(t, m.found(t.Context(), []node{liveNode("a", "")}))
	copies, _, err := store.Copies()
	require.NoError(t, err)
	var numbers []uint32
	for _, mark := range copies {
		numbers = append(numbers, mark.Bundle.Number)
	}
	require.Equal(t, []uint32{catalog.Bundle.Number, 2, 3}, numbers)
}
