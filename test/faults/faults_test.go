package main

import (
	"flag"
	"fmt"
	"go/format"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/faults/history"
)

func TestEachFlawStillApplies(t *testing.T) {
	for _, f := range flaws {
		for _, e := range f.edits {
			source, err := e.apply("../..")
			require.NoError(t, err, f.name)
			_, err = format.Source(source)
			require.NoError(t, err, f.name)
		}
		_, err := parse(flag.NewFlagSet("", flag.ContinueOnError), []string{"-flaw", f.name})
		require.NoError(t, err, f.name)
	}
}

func TestAStallDoesNotCountAsCatchingAFlaw(t *testing.T) {
	r := report{Error: "a node has died"}
	r.object(history.Violation{Rule: history.Progress})
	require.Error(t, flaws[0].caught(r))
	r.object(history.Violation{Rule: history.NoLoss})
	require.NoError(t, flaws[0].caught(r))
}

func TestAPanicThatASupervisorHidesFailsTheRun(t *testing.T) {
	const crash = `{"level":"ERROR","msg":"actor crashed","cause":%q}` + "\n"
	var r report
	require.NoError(t, r.countErrors(fmt.Sprintf(crash, "a write to bundle 1 failed")+`{"level":"WARN","msg":"waiting"}`))
	require.ErrorContains(t, r.countErrors(fmt.Sprintf(crash, "runtime error: index out of range")), "out of range")
	assert.Equal(t, map[string]int{"actor crashed": 2}, r.Counts[errorsTable])
}

func TestASeedFixesTheScheduleAndEachRoundHasEveryKind(t *testing.T) {
	plan := func(seed uint64) (lines []string) {
		counts := map[string]int{}
		for _, s := range schedule(seed, kinds, 3*len(kinds)) {
			counts[s.name]++
			lines = append(lines, fmt.Sprint(s.name, s.hold, s.change, s.random.Uint64()))
		}
		for _, k := range kinds {
			assert.Equal(t, 3, counts[k.name], k.name)
		}
		return lines
	}
	assert.Equal(t, plan(1), plan(1))
	assert.NotEqual(t, plan(1), plan(2))
}

func TestDamageFallsOnWhatAFileHolds(t *testing.T) {
	dir := t.TempDir()
	wal, held := filepath.Join(dir, "journal", "000002.log"), "records"
	require.NoError(t, os.Mkdir(filepath.Dir(wal), 0o700))
	for seed := range uint64(50) {
		for _, h := range []harm{flip, truncate} {
			require.NoError(t, os.WriteFile(wal, append([]byte(held), make([]byte, 1000)...), 0o600))
			l, err := spoil(dir, journalFiles, h, rand.New(rand.NewPCG(seed, 0)))
			require.NoError(t, err)
			assert.Equal(t, "Pebble WAL", l.class)
			left, err := os.ReadFile(wal)
			require.NoError(t, err)
			assert.NotContains(t, string(left), held)
		}
	}
	_, err := spoil(dir, logFiles, flip, rand.New(rand.NewPCG(0, 0)))
	require.ErrorContains(t, err, "no such file")
}

func TestASoakTellsALeakFromASawtooth(t *testing.T) {
	var steady, leaking []float64
	for i := range 360 {
		value := float64(min(i*5, 100) + i%10*4)
		steady, leaking = append(steady, value), append(leaking, value+float64(i)/10)
	}
	assert.False(t, gauges[0].grown(medians(steady)))
	assert.False(t, gauges[0].grown(medians(steady), trend{10, 10, 10, 10, 100, 100}), "a node that is put to work late")
	assert.True(t, gauges[0].grown(medians(steady), medians(leaking)))
}

func TestOnlyASyncBetweenTheWriteAndTheAnswerCounts(t *testing.T) {
	const write = `100.100000 pwrite64(7</data/1.blk>, "\0MARK) = 9", 10, 0) = 10 <0.010000>` + "\n"
	r := request{marker: "MARK", asked: time.Unix(100, 0), answered: time.Unix(101, 0)}
	for trace, want := range map[string]bool{
		write + `100.200000 fsync(7</data/1.blk>)     = 0 (DELAYED) <0.050000>`: true,
		write + `100.200000 fdatasync(9</data/1.blk>) = 0 <0.050000>`:           true,
		write: false,
		write + `100.200000 fsync(7</data/1.blk>) = 0 <0.900000>`:                                                                false,
		write + `100.105000 fsync(7</data/1.blk>) = 0 <0.050000>`:                                                                false,
		write + `100.200000 fsync(8</data/2.blk>) = 0 <0.050000>`:                                                                false,
		write + `100.200000 fsync(7</data/1.blk>) = -1 EIO (Input/output) <0.0500>`:                                              false,
		`100.100000 write(7</data/1.blk>, "other", 5) = 5 <0.010000>` + "\n" + `100.200000 fsync(7</data/1.blk>) = 0 <0.050000>`: false,
		`099.100000 write(7</data/1.blk>, "MARK", 4) = 4 <0.010000>` + "\n" + `100.200000 fsync(7</data/1.blk>) = 0 <0.050000>`:  false,
		`100.100000 write(2</node.log>, "MARK", 4) = 4 <0.010000>` + "\n" + `100.200000 fsync(2</node.log>) = 0 <0.050000>`:      false,
	} {
		assert.Equal(t, want, r.syncedIn(parseTrace(trace, "/data")), trace)
	}
}
