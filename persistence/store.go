package persistence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
)

const (
	// maxReads is how many reads of entries use the disk at once. More wait.
	maxReads = 16
	// blobRewriteAge spares a file of values whose remains may soon go too.
	blobRewriteAge = time.Minute
)

// Options say where a Store lives and how much memory it may use.
type Options struct {
	FS  vfs.FS
	Dir string
	// Node is the name that the directory must carry. If it is empty, any will
	// do, and a new directory gets the host's name.
	Node string
	// EngineMemory is for Pebble's memtables and block cache, in bytes.
	EngineMemory int64
	// CacheMemory is for the entries that were last written or read, in bytes.
	CacheMemory int64
	Log         *slog.Logger
}

// A Store is a node's data directory.
type Store struct {
	db    *pebble.DB
	lock  io.Closer
	fs    vfs.FS
	dir   string
	id    identity
	cache *cache
	reads *semaphore.Weighted

	archive   Archive // nil if there is none
	reclaimer *reclaimer
	// commits is nil until Measure.
	commits atomic.Pointer[commitMetrics]
}

// Open opens a data directory, creating it if need be. It refuses one that
// another process holds, or whose format it does not know.
func Open(opts Options) (*Store, error) {
	// This cleans the path. A disk in memory takes "./data" and "data" for two places.
	opts.Dir = opts.FS.PathJoin(opts.Dir)
	lock, id, err := claimDirectory(opts.FS, opts.Dir, opts.Node)
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", opts.Dir, err)
	}
	db, err := pebble.Open(opts.FS.PathJoin(opts.Dir, journalDir), engineOptions(opts, id.fresh))
	if err == nil && id.fresh {
		// The identity comes second, so that a directory which has one and no
		// journal is known to have lost it.
		if err = id.save(opts.FS, opts.Dir); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", opts.Dir, explain(err)), lock.Close())
	}
	return &Store{
		db: db, lock: lock, fs: opts.FS, dir: opts.Dir, id: id,
		cache: newCache(opts.CacheMemory), reads: semaphore.NewWeighted(maxReads), reclaimer: startReclaimer(db, opts.Log),
	}, nil
}

// explain says why the journal did not open, in an operator's terms.
func explain(err error) error {
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return fmt.Errorf("its journal is missing; restore %s/ from a backup, or remove %s to start with no data", journalDir, identityFile)
	case errors.Is(err, pebble.ErrDBNotPristine):
		return fmt.Errorf("it has a journal but no %s; restore that file from a backup, or set another node.data_dir", identityFile)
	}
	return fmt.Errorf("open the journal: %w", err)
}

// Node returns the name that the directory carries.
func (s *Store) Node() string { return s.id.Node }

// Membership returns the directory's own id and its cluster's. Either may be empty.
func (s *Store) Membership() (id, cluster string) { return s.id.ID, s.id.Cluster }

// SetMembership stores both, durably. Nothing else may use them meanwhile.
func (s *Store) SetMembership(id, cluster string) error {
	s.id.ID, s.id.Cluster = id, cluster
	return s.id.save(s.fs, s.dir)
}

// Flush makes durable all that replicas have applied.
func (s *Store) Flush() error { return s.db.LogData(nil, pebble.Sync) }

// Close releases the directory. Nothing may be reading or writing.
func (s *Store) Close() error {
	s.reclaimer.stop()
	return errors.Join(s.db.Close(), s.lock.Close())
}

func engineOptions(opts Options, fresh bool) *pebble.Options {
	o := &pebble.Options{
		FS:                 pavedLogs{orderedMarkers{opts.FS}},
		ErrorIfNotExists:   !fresh,
		ErrorIfNotPristine: fresh,
		Logger:             engineLog{opts.Log},
		// Pinned, because it is a part of our format. Older ones cannot tell a
		// damaged WAL from a torn one, nor keep large values out of compactions.
		FormatMajorVersion: pebble.FormatValueSeparation,
		// Pebble charges memtables to the cache: three at most, of four parts.
		CacheSize:                   opts.EngineMemory,
		MemTableSize:                uint64(min(opts.EngineMemory/4, 128<<20)),
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       64,
		// Without it, an idle node would never give trimmed ledgers' space back.
		FlushDelayDeleteRange: 10 * time.Second,
		EventListener: &pebble.EventListener{
			// Pebble would exit. Failing the read parks one actor and spares the rest.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				opts.Log.Error("damaged data", "file", info.Path, "cause", info.Details)
			},
		},
	}
	o.Experimental.EnableColumnarBlocks = func() bool { return true }
	o.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled: true, MinimumSize: 512, MaxBlobReferenceDepth: 100,
			RewriteMinimumAge: blobRewriteAge, TargetGarbageRatio: 0.3,
		}
	}
	// Producers compress what is worth compressing.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return o
}

type engineLog struct{ log *slog.Logger }

func (l engineLog) Infof(format string, args ...any) {
	l.log.Debug("pebble", "says", fmt.Sprintf(format, args...))
}

func (l engineLog) Errorf(format string, args ...any) {
	l.log.Error("pebble", "says", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble would report the failed commit as a success.
func (l engineLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	panic("the journal's disk has failed: " + fmt.Sprintf(format, args...))
}

// get returns a copy of key's value, or nil if there is none.
func (s *Store) get(key []byte) ([]byte, error) { return get(s.db, key) }

func get(source pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := source.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return bytes.Clone(value), closer.Close()
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

// scan visits the keys from lo up to hi. They and their values are only lent.
func (s *Store) scan(lo, hi []byte, visit func(key, value []byte) error) error {
	return scan(s.db, lo, hi, visit)
}

func scan(source pebble.Reader, lo, hi []byte, visit func(key, value []byte) error) error {
	it, err := source.NewIter(&pebble.IterOptions{LowerBound: lo, UpperBound: hi})
	if err != nil {
		return err
	}
	for ok := it.First(); ok && err == nil; ok = err == nil && it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = visit(it.Key(), value)
		}
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return errors.Join(err, it.Close())
}
