package persistence

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
)

// A gauge is a file system with the free space that the test sets.
type gauge struct {
	vfs.FS
	free atomic.Uint64
	err  error
}

func (g *gauge) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: g.free.Load()}, g.err
}

func TestDiskGuardFollowsFreeSpaceAndLogsEachChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs strings.Builder
		disk := &gauge{}
		guard := NewDiskGuard(disk, "data", 2048, slog.New(slog.NewTextHandler(&logs, nil)))
		require.NotNil(t, guard.Refusal(), "it measures before it runs")
		go guard.Run(t.Context())
		with := func(free uint64) *fault.Error {
			disk.free.Store(free)
			time.Sleep(3 * diskCheckInterval)
			synctest.Wait()
			return guard.Refusal()
		}

		require.Nil(t, with(2048))
		refusal := with(1024)

		require.ErrorIs(t, refusal, fault.DiskFull)
		require.ErrorContains(t, refusal, "1.0 KiB free, below node.min_free_disk (2.0 KiB)")
		require.Equal(t, 2, strings.Count(logs.String(), "sends are refused"))
		require.Equal(t, 1, strings.Count(logs.String(), "sends are accepted"))
	})
}

func TestDiskGuardRefusesWhatItCannotMeasureUnlessItIsOff(t *testing.T) {
	disk, log := &gauge{err: errors.New("no statfs")}, slog.New(slog.DiscardHandler)

	require.ErrorContains(t, NewDiskGuard(disk, "data", 1, log).Refusal(), "cannot be measured (no statfs)")
	require.Nil(t, NewDiskGuard(disk, "data", 0, log).Refusal())
}
