package gateway_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// A disk can be stalled, which holds requests in the state of waiting, and filled.
type disk struct {
	vfs.FS
	t     *testing.T
	stall atomic.Pointer[stall]
	full  atomic.Bool
}

type stall struct {
	reached atomic.Bool
	over    chan struct{}
}

func startOnDisk(t *testing.T, adjust ...func(*config.Config)) (*rig.Node, *disk) {
	n, d := rig.New(t), &disk{t: t}
	d.FS = errorfs.Wrap(n.FS, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if s := d.stall.Load(); s != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			s.reached.Store(true)
			<-s.over
		}
		return nil
	}))
	n.FS = d
	for _, fn := range adjust {
		fn(&n.Config)
	}
	n.Start()
	return n, d
}

func (d *disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if d.full.Load() {
		return vfs.DiskUsage{}, nil
	}
	return vfs.DiskUsage{AvailBytes: 1 << 40}, nil
}

// hold stalls the disk, runs begin, and returns once a write waits.
func (d *disk) hold(begin func()) (resume func()) {
	s := &stall{over: make(chan struct{})}
	resume = sync.OnceFunc(func() { close(s.over) })
	d.t.Cleanup(resume)
	d.stall.Store(s)
	begin()
	await(d.t, s.reached.Load)
	return resume
}

// await polls on the test's own goroutine, where a condition may fail the test.
func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !condition(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the condition never held")
	}
}

func deduplicate(cfg *config.Config) { cfg.Broker.Deduplication = true }

type topicStats struct {
	Publishers    []struct{}
	Subscriptions map[string]struct {
		MsgBacklog, MsgOutCounter int
		Consumers                 []struct{}
	}
}

func stats(n *rig.Node) topicStats { return rig.Get[topicStats](n.Clients, topicPath+"/stats") }

func storedEntries(n *rig.Node) int {
	return rig.Get[struct{ NumberOfEntries int }](n.Clients, topicPath+"/internalStats").NumberOfEntries
}
