package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// blobRewriteAge spares a file of values whose remains may soon go too.
	blobRewriteAge = time.Minute
	// damagePause slows the work that Pebble would try again at once, and for ever.
	damagePause = 50 * time.Millisecond
)

// A prior is what is known of a journal before it is opened.
type prior int

const (
	priorNone      prior = iota // it is to be made
	priorChecked                // it has its checksums
	priorUnchecked              // an operator has accepted whatever Pebble makes of it
)

// An engine is Pebble, on file systems that notice damage.
type engine struct {
	db     *pebble.DB
	alarm  *alarm
	logs   *checkedLogs
	tables *watchedTables
}

// openEngine fails with a DamageError before it has changed anything of worth.
func openEngine(opts Options, prior prior) (engine, error) {
	e := engine{alarm: &alarm{log: opts.Log, healed: opts.Replicated}}
	e.tables = &watchedTables{FS: pavedLogs{orderedMarkers{opts.FS}}, alarm: e.alarm, finished: map[string]bool{}}
	e.logs = &checkedLogs{FS: e.tables, dir: opts.FS.PathJoin(opts.Dir, journalDir), alarm: e.alarm, sums: map[string]checksum{}}
	err := e.open(opts, prior)
	if err == nil {
		return e, nil
	}
	if damage := e.alarm.first.Load(); damage != nil {
		err = damage
	} else if pebble.IsCorruptionError(err) {
		err = e.alarm.raise(e.logs.dir, err.Error())
	}
	if e.db != nil {
		err = errors.Join(err, e.db.Close())
	}
	return engine{}, errors.Join(err, e.logs.close())
}

func (e *engine) open(opts Options, prior prior) (err error) {
	o := e.options(opts)
	e.tables.options = o.MakeReaderOptions()
	o.ErrorIfNotExists, o.ErrorIfNotPristine = prior != priorNone, prior == priorNone
	if prior != priorNone {
		if err := e.checkMarkers(); err != nil {
			return err
		}
		if prior == priorChecked {
			if err := e.logs.load(); err != nil {
				return err
			}
		}
		if err := e.checkTables(o.Clone()); err != nil {
			return err
		}
	}
	if e.db, err = pebble.Open(e.logs.dir, o); err != nil {
		return err
	}
	if prior == priorChecked {
		return e.logs.save()
	}
	return e.logs.begin()
}

func (e *engine) close() error { return errors.Join(e.db.Close(), e.logs.save(), e.logs.close()) }

// checkMarkers looks for the empty files whose names give the manifest and the format.
func (e *engine) checkMarkers() error {
	names, err := e.logs.List(e.logs.dir)
	if err != nil {
		return e.alarm.judge(e.logs.dir, err)
	}
	for _, marker := range []string{"marker.manifest.", "marker.format-version."} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, marker) }) {
			return e.alarm.judge(e.logs.PathJoin(e.logs.dir, marker+"*"), fs.ErrNotExist)
		}
	}
	return nil
}

// checkTables finds every table and blob file of the manifest at its full size.
// Pebble checks only the tables, and panics once it needs a blob file that is missing.
func (e *engine) checkTables(o *pebble.Options) error {
	o.FS, o.ReadOnly = withoutWALs{o.FS}, true
	db, err := pebble.Open(e.logs.dir, o)
	if err != nil {
		return err
	}
	defer db.Close()
	check := func(name string, size uint64) error {
		path := o.FS.PathJoin(e.logs.dir, name)
		info, err := o.FS.Stat(path)
		if err == nil && uint64(info.Size()) != size {
			return e.alarm.raise(path, fmt.Sprintf("it has %d bytes, not %d", info.Size(), size))
		}
		e.tables.add(path)
		return e.alarm.judge(path, err)
	}
	version := db.DebugCurrentVersion() // Nothing replaces it in a database that is only read.
	for _, level := range version.Levels {
		for table := range level.All() {
			err = errors.Join(err, check(table.TableBacking.DiskFileNum.String()+tableSuffix, table.TableBacking.Size))
		}
	}
	for file := range version.BlobFiles.All() {
		err = errors.Join(err, check(file.Physical.FileNum.String()+blobSuffix, file.Physical.Size))
	}
	return err
}

// withoutWALs spares a look at the manifest the replay of the logs.
type withoutWALs struct{ vfs.FS }

func (w withoutWALs) List(dir string) ([]string, error) {
	names, err := w.FS.List(dir)
	return slices.DeleteFunc(names, isWAL), err
}

func (e *engine) options(opts Options) *pebble.Options {
	input := func(info pebble.BlobFileRewriteInfo) string {
		return opts.FS.PathJoin(e.logs.dir, info.Input.DiskFileNum.String()+blobSuffix)
	}
	o := &pebble.Options{
		FS:     e.logs,
		Logger: engineLog{opts.Log},
		// Pinned, because it is a part of our format. Older ones cannot tell a
		// damaged WAL from a torn one, nor keep large values out of compactions.
		FormatMajorVersion: pebble.FormatValueSeparation,
		// checkTables does that, and names the file.
		DisableConsistencyCheck: true,
		// Pebble charges memtables to the cache: three at most, of four parts.
		CacheSize:                   opts.EngineMemory,
		MemTableSize:                uint64(min(opts.EngineMemory/4, 128<<20)),
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       64,
		// Without it, an idle node would never give trimmed ledgers' space back.
		FlushDelayDeleteRange: 10 * time.Second,
		EventListener: &pebble.EventListener{
			BlobFileRewriteBegin: func(info pebble.BlobFileRewriteInfo) { e.tables.rewriting.Store(input(info), true) },
			BlobFileRewriteEnd:   func(info pebble.BlobFileRewriteInfo) { e.tables.rewriting.Delete(input(info)) },
			// Pebble would exit. Failing the read parks one actor and spares the rest.
			DataCorruption: func(info pebble.DataCorruptionInfo) { _ = e.alarm.raise(info.Path, info.Details.Error()) },
			BackgroundError: func(err error) {
				if IsDamage(err) {
					time.Sleep(damagePause)
				} else {
					opts.Log.Error("pebble", "says", err)
				}
			},
		},
	}
	o.Experimental.EnableColumnarBlocks = func() bool { return true }
	o.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		policy := pebble.ValueSeparationPolicy{
			Enabled: true, MinimumSize: 512, MaxBlobReferenceDepth: 100,
			RewriteMinimumAge: blobRewriteAge, TargetGarbageRatio: 0.3,
		}
		if e.alarm.first.Load() != nil {
			policy.TargetGarbageRatio = 1 // Pebble would pick the file that it cannot rewrite again and again.
		}
		return policy
	}
	// Producers compress what is worth compressing.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	o.EnsureDefaults()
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
