package topics

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/persistence"
)

// TestStoredFormat pins the bytes of every kind of event, and of a snapshot with
// every field set. Users' disks hold them, so they must always replay.
func TestStoredFormat(t *testing.T) {
	r := storeEverything(t)
	want := r.replayed()
	datadriven.RunTest(t, "testdata/format", func(t *testing.T, d *datadriven.TestData) string {
		history, written := r.disk.history, r.disk.history.Events
		if d.Cmd == "snapshot" {
			history, written = persistence.History{Snapshot: want.snapshot()}, [][]byte{want.snapshot()}
		}
		got, err := replay(history)
		require.NoError(t, err)
		require.Equal(t, want, got)
		var out strings.Builder
		for _, data := range written {
			fmt.Fprintln(&out, hex.EncodeToString(data))
		}
		return out.String()
	})
}

func storeEverything(t *testing.T) *rig {
	settings := testSettings()
	settings.LedgerEntries, settings.LedgerAge, settings.Deduplication = 2, 100*time.Hour, true
	r := newRig(t, settings, names.Persistent, func(any) {})
	r.start()
	tell := func(msg any) {
		r.core.handle(msg, kit.PID{}, r.now)
		for r.step(true, true) {
			r.now = r.now.Add(time.Millisecond)
		}
	}
	producer := sessionOf("a")
	sends := make([]Send, 5)
	for i := range sends {
		sends[i] = Send{Sequence: int64(i), Data: []byte("data"), Header: entry.Header{
			Messages: 3, Batch: true, PublishTime: 1000, DeliverAt: epoch.Add(time.Hour).UnixMilli(),
		}}
	}
	tell(Attach{Session: producer, Client: session.Client{Name: "p"}, Access: Exclusive, InitialSubscription: "gone"})
	tell(Publish{Session: producer, Sends: sends})
	tell(CreateSubscription{NewSubscription{Name: "s", Durable: true, Start: entry.ID{Ledger: 2}, Properties: map[string]string{"k": "v"}}})
	tell(Unsubscribe{Subscription: "gone"})
	r.now = r.now.Add(2 * markLife)
	tell(Last{})
	tell(Terminate{})
	tell(Delete{})
	return r
}

func TestDamagedHistoryIsRefused(t *testing.T) {
	torn := []byte{0x0a, 0x7f}
	_, err := replay(persistence.History{Snapshot: torn})
	require.ErrorContains(t, err, "snapshot")
	_, err = replay(persistence.History{Events: [][]byte{torn}})
	require.ErrorContains(t, err, "event")
}
