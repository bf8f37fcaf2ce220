package catalog

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/persistence"
)

// minRecord is the largest record that every cluster's logs can take.
const minRecord = 10 << 20

// A measuredLog notes the size of its largest frame.
type measuredLog struct {
	persistence.Log
	largest atomic.Int64
}

func (l *measuredLog) Append(frame persistence.Frame, done func(error)) {
	l.largest.Store(max(l.largest.Load(), int64(len(frame))))
	l.Log.Append(frame, done)
}

func TestAChangeToManyTenantsFitsTheRecordsOfALog(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 64 << 20, Log: quiet})
	require.NoError(t, err)
	defer store.Close()
	local := persistence.NewLocalLog(store)
	defer local.Close()
	system, log := kit.NewSystem(quiet), &measuredLog{Log: local}
	defer system.Close()
	c, err := Start(system, store, log)
	require.NoError(t, err)

	require.NoError(t, c.Do(t.Context(), PutRemote{Remote: Remote{Name: "west"}}))
	roles := []string{strings.Repeat("r", 1<<20)}
	for i := range 11 {
		require.NoError(t, c.Do(t.Context(), PutTenant{Tenant: Tenant{Name: fmt.Sprint("t", i), AdminRoles: roles, Clusters: []string{"west"}}}))
	}
	keeper := New(nil, store, nil)
	require.NoError(t, c.Do(t.Context(), Sync{}))
	require.NoError(t, keeper.Refresh())

	require.NoError(t, c.Do(t.Context(), DeleteRemote{Name: "west"}))
	require.Less(t, log.largest.Load(), int64(minRecord))
	require.NoError(t, c.Do(t.Context(), Sync{}))
	require.NoError(t, keeper.Refresh())
	require.Empty(t, keeper.View().Remotes())
	require.Equal(t, c.View().Version(), keeper.View().Version())
}
