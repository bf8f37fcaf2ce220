package persistence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
)

// maxReads is how many reads of entries use the disk at once. More wait.
const maxReads = 16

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

	// Replicated says that other nodes keep what this one does. If the directory is
	// a cluster's, a damaged journal is then set aside, and an empty one takes its place.
	Replicated bool
	// Damage is what the last Store in this directory has found, which Open may miss.
	Damage *DamageError
}

// A Store is a node's data directory.
type Store struct {
	engine
	lock  io.Closer
	fs    vfs.FS
	dir   string
	id    identity
	cache *cache
	reads *semaphore.Weighted

	archive   Archive // nil if there is none
	reclaimer *reclaimer
	scrubbed  atomic.Int64 // bytes
	// commits is nil until Measure.
	commits atomic.Pointer[commitMetrics]
}

// Open opens a data directory, creating it if need be. It refuses one that
// another process holds, whose format it does not know, or that it finds damaged.
func Open(opts Options) (*Store, error) {
	// This cleans the path. A disk in memory takes "./data" and "data" for two places.
	opts.Dir = opts.FS.PathJoin(opts.Dir)
	lock, id, err := claimDirectory(opts.FS, opts.Dir, opts.Node)
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", opts.Dir, err)
	}
	e, err := openJournal(opts, id)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", opts.Dir, err), lock.Close())
	}
	return &Store{
		engine: e, lock: lock, fs: opts.FS, dir: opts.Dir, id: id,
		cache: newCache(opts.CacheMemory), reads: semaphore.NewWeighted(maxReads), reclaimer: startReclaimer(e.db, opts.Log),
	}, nil
}

func openJournal(opts Options, id identity) (engine, error) {
	if id.fresh {
		return createJournal(opts, id)
	}
	replaceable, accept := opts.Replicated && id.Cluster != "", opts.FS.PathJoin(opts.Dir, acceptFile)
	if _, err := opts.FS.Stat(accept); err == nil && !replaceable {
		// The word holds for one attempt, or it could excuse damage that comes much later.
		if err := errors.Join(opts.FS.Remove(accept), syncDirectory(opts.FS, opts.Dir)); err != nil {
			return engine{}, err
		}
		opts.Log.Warn("the journal is opened without its checksums, and may lack confirmed writes", "cause", accept+" says so")
		return openEngine(opts, priorUnchecked)
	}
	damage := opts.Damage
	if damage == nil {
		e, err := openEngine(opts, priorChecked)
		if !errors.As(err, &damage) {
			return e, err
		}
	}
	if !replaceable {
		return engine{}, fmt.Errorf("%w; nothing was changed: %s", damage, damage.Remedy())
	}
	return replaceJournal(opts, damage)
}

// createJournal saves the identity last, so that a directory which has one and no
// journal is known to have lost it.
func createJournal(opts Options, id identity) (engine, error) {
	e, err := openEngine(opts, priorNone)
	if errors.Is(err, pebble.ErrDBNotPristine) {
		err = fmt.Errorf("it has a journal but no %s; restore that file from a backup, or set another node.data_dir", identityFile)
	}
	if err != nil {
		return engine{}, err
	}
	if err := id.save(opts.FS, opts.Dir); err != nil {
		return engine{}, errors.Join(err, e.close())
	}
	return e, nil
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
	return errors.Join(s.close(), s.lock.Close())
}

// get returns a copy of key's value, or nil if there is none.
func (s *Store) get(key []byte) ([]byte, error) { return get(s.db, key) }

func get(source pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := source.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, nameDamage(err)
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
	return nameDamage(cmp.Or(err, it.Close()))
}
