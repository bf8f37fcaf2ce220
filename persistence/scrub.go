package persistence

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// A scrub rests for scrubPause after each scrubBurst bytes, so it reads at most 8 MiB/s.
	scrubBurst = 1 << 20
	scrubPause = time.Second / 8
	// scrubInterval is from the end of one scrub to the start of the next.
	scrubInterval = 24 * time.Hour
	// saveInterval is how far the checksum of the log in use may lag behind its commits.
	saveInterval = time.Second
)

// Watch looks for damage where no one reads, until ctx ends. Its first scrub begins
// at once, and covers what the store held when it was opened.
func (s *Store) Watch(ctx context.Context) {
	var saver sync.WaitGroup
	defer saver.Wait()
	saver.Go(func() {
		for sleep.For(ctx, saveInterval) {
			if err := s.logs.save(); err != nil {
				s.alarm.log.Error("the journal's checksums are not saved", "cause", err)
			}
		}
	})
	s.keepScrubbing(ctx)
}

func (s *Store) keepScrubbing(ctx context.Context) {
	var unpaid int
	pace := func(bytes int) error {
		for unpaid += bytes; unpaid >= scrubBurst && sleep.For(ctx, scrubPause); {
			unpaid -= scrubBurst
		}
		return ctx.Err()
	}
	for {
		if s.scrub(ctx, pace); !sleep.For(ctx, scrubInterval) {
			return
		}
	}
}

// Scrub reads every file at the disk's speed, and returns what Damage then does.
func (s *Store) Scrub(ctx context.Context) *DamageError {
	s.scrub(ctx, func(int) error { return ctx.Err() })
	return s.Damage()
}

// scrub checks the manifest, and every table and blob file. It calls pace after each read.
func (s *Store) scrub(ctx context.Context, pace func(bytes int) error) {
	report := func(path string, err error, inUse bool) {
		if err == nil || !inUse || ctx.Err() != nil {
			return
		}
		if _, damage := errors.AsType[*DamageError](s.alarm.judge(path, err)); !damage {
			s.alarm.log.Warn("a file is not scrubbed", "file", path, "cause", err)
		}
	}
	if name, sum := s.logs.manifest(); name != "" {
		path := s.fs.PathJoin(s.logs.dir, name)
		file, err := s.fs.Open(path)
		if err == nil {
			err = sum.verify(file)
			_ = file.Close() // It was only read.
		}
		current, _ := s.logs.manifest()
		report(path, err, current == name)
	}
	// In a new order each time, or a node that restarts often would never reach the last.
	paths := s.tables.list()
	rand.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		if ctx.Err() != nil {
			return
		}
		err := s.tables.verify(path, func(bytes int) error {
			s.scrubbed.Add(int64(bytes))
			return pace(bytes)
		})
		report(path, err, s.tables.has(path))
	}
}
