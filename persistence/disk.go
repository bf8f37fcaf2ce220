package persistence

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"github.com/geminga-mq/geminga/internal/fault"
)

const diskCheckInterval = 250 * time.Millisecond

// A DiskGuard watches free space, so that sends can stop while there is still
// room for acks, deletes and Pebble's compactions, which cannot fail gently.
type DiskGuard struct {
	fs      vfs.FS
	dir     string
	minFree uint64
	log     *slog.Logger
	refusal atomic.Pointer[fault.Error]
}

// NewDiskGuard measures the file system of dir once. Run keeps measuring.
func NewDiskGuard(fs vfs.FS, dir string, minFree int64, log *slog.Logger) *DiskGuard {
	g := &DiskGuard{fs: fs, dir: dir, minFree: uint64(minFree), log: log}
	g.measure()
	return g
}

// Run measures until ctx ends.
func (g *DiskGuard) Run(ctx context.Context) {
	tick := time.NewTicker(diskCheckInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			g.measure()
		}
	}
}

// Refusal returns why sends are refused, or nil while there is room.
func (g *DiskGuard) Refusal() *fault.Error { return g.refusal.Load() }

func (g *DiskGuard) measure() {
	if g.minFree == 0 {
		return
	}
	var refusal *fault.Error
	if usage, err := g.fs.GetDiskUsage(g.dir); err != nil {
		refusal = fault.New(fault.DiskFull,
			"sends are refused: free disk space cannot be measured (%v); mend that, or set node.min_free_disk to 0", err)
	} else if usage.AvailBytes < g.minFree {
		refusal = fault.New(fault.DiskFull,
			"sends are refused: the disk has %s free, below node.min_free_disk (%s); consume or delete topics, or add space",
			humanize.IBytes(usage.AvailBytes), humanize.IBytes(g.minFree))
	}
	switch before := g.refusal.Swap(refusal); {
	case refusal != nil && before == nil:
		g.log.Error(refusal.Text)
	case refusal == nil && before != nil:
		g.log.Info("the disk has room again: sends are accepted")
	}
}
