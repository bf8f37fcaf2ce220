package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/persistence"
)

// maxUploads is how many segments a node packs and stores at once. More wait.
const maxUploads = 2

// Config says which archive a node has.
type Config struct {
	Settings config.Archive
	DataDir  string
	Journal  *persistence.Store
	// Memory is for the objects that were last fetched, in bytes.
	Memory int64
	// Interval is how soon an object goes once nothing needs it.
	Interval time.Duration
	Log      *slog.Logger
}

// An Archive is a node's hold on its site's objects. Any goroutine may use it.
type Archive struct {
	cfg      Config
	restored directory
	uploads  *semaphore.Weighted
	cache    *cache
	metrics  metrics
	untidy   untidy
	trouble  trouble
	adopted  chan struct{} // cuts short the wait after a failed round of housekeeping

	// Start sets these, and then closes started. store is nil if the kind is none.
	store   store
	catalog *catalog.Catalog
	single  bool
	started chan struct{}

	claiming *semaphore.Weighted
	renewed  bool // a single node has replaced the claim that it started with

	alive   context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	leaving sync.Once
}

// New returns an archive whose methods wait for Start, and has the journal read
// from it. It refuses a journal whose segments the settings would leave unreadable.
func New(cfg Config) (*Archive, error) {
	a := &Archive{
		cfg: cfg, restored: directory(filepath.Join(cfg.DataDir, restoredDir)), metrics: newMetrics(), started: make(chan struct{}),
		uploads: semaphore.NewWeighted(maxUploads), claiming: semaphore.NewWeighted(1), adopted: make(chan struct{}, 1),
	}
	var err error
	if cfg.Settings.Kind == config.ArchiveNone {
		err = cfg.Journal.Segments(func(persistence.Segment) error {
			return fmt.Errorf("data directory %s has ledgers in an archive, and archive.kind is none; set it as it was, or see docs/archive.md", cfg.DataDir)
		})
	} else {
		a.store, err = open(cfg.Settings)
		cfg.Journal.UseArchive(a)
	}
	if err != nil {
		return nil, err
	}
	a.alive, a.stop = context.WithCancel(context.Background())
	a.cache = newCache(cfg.Memory, a.Get)
	return a, nil
}

// Start begins the archive's work. cluster is nil on a single node.
func (a *Archive) Start(c *catalog.Catalog, cluster Cluster) {
	if a.catalog, a.single = c, cluster == nil; a.cfg.Settings.Kind == config.ArchiveCluster {
		a.store = newShelves(cluster)
	}
	close(a.started)
	if a.store != nil {
		a.tasks.Go(a.keepHouse)
	}
}

// Close ends what is under way, and waits for it.
func (a *Archive) Close() {
	a.stop()
	a.cache.close()
	a.tasks.Wait()
	a.leaving.Do(a.leave)
	if b, ok := a.store.(*bucket); ok {
		b.closeIdle()
	}
}

var errNone = fault.New(fault.NotAllowed, "this node has no archive; set archive.kind")

// A topic passes errors on to its tenant, who is not to learn where the archive is.
const seeStatus = "; the node's log and `geminga admin archive status` have the cause"

var (
	errNotStored  = errors.New("the archive takes no objects now" + seeStatus)
	errNotFetched = errors.New("an object cannot be fetched" + seeStatus)
	errGone       = errors.New("missing")
	errDamaged    = errors.New("damaged")
)

// ready waits for Start, and fails if there is no store.
func (a *Archive) ready(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-a.started:
	}
	if a.store == nil {
		return errNone
	}
	return nil
}

// Upload stores a segment of the entries from from on, which may end before end.
// Until the topic has recorded it, it is an orphan.
func (a *Archive) Upload(ctx context.Context, entries *persistence.Reader, from, end entry.Position) (persistence.Segment, error) {
	if err := a.ready(ctx); err != nil {
		return persistence.Segment{}, err
	}
	if err := a.uploads.Acquire(ctx, 1); err != nil {
		return persistence.Segment{}, err
	}
	defer a.uploads.Release(1)
	segment, object, err := entries.Pack(ctx, from, end, int(a.cfg.Settings.SegmentSize))
	if err != nil {
		return persistence.Segment{}, err
	}
	if err := a.report(ctx, opPut, a.put(ctx, segment.Name(), object)); err != nil {
		return persistence.Segment{}, errNotStored
	}
	return segment, nil
}

func (a *Archive) put(ctx context.Context, name string, object []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	site, err := a.claim(ctx)
	if err == nil {
		err = a.awaitWitness(ctx)
	}
	if err == nil {
		err = a.store.put(ctx, site+"/"+name, object)
	}
	if err != nil {
		return fmt.Errorf("store an object in the archive: %w", err)
	}
	a.metrics.done(opPut, len(object))
	return nil
}

// Get returns a segment's verified object, and leaves the cache to consumers.
func (a *Archive) Get(ctx context.Context, s persistence.Segment) ([]byte, error) {
	if err := a.ready(ctx); err != nil {
		return nil, err
	}
	site, _ := a.catalog.View().Archive()
	object, err := a.get(ctx, site, s)
	switch name := site + "/" + s.Name(); {
	case errors.Is(err, errMissing):
		err = fmt.Errorf("object %s is %w; put it back from a copy, or set archive.kind and its place as they were", name, errGone)
		// A read may have been under way when its ledger went.
		if spent, _ := a.cfg.Journal.Spent(s); spent || a.catalog.View().Ended(s.Topic.Incarnation) {
			return nil, err
		}
		a.metrics.bad.WithLabelValues("missing").Inc()
	case err != nil:
		err = fmt.Errorf("fetch object %s: %w", name, err)
	default:
		if err = s.Verify(object); err == nil {
			a.metrics.done(opGet, len(object))
			return object, a.report(ctx, opGet, nil)
		}
		err = fmt.Errorf("object %s is %w: %w; put it back from a copy", name, errDamaged, err)
		a.metrics.bad.WithLabelValues("damaged").Inc()
	}
	return nil, a.report(ctx, opGet, err)
}

// get looks among the restored objects first, since they move the other way.
func (a *Archive) get(ctx context.Context, site string, s persistence.Segment) ([]byte, error) {
	if object, err := os.ReadFile(a.restored.path(s.Name())); err == nil {
		return object, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return a.store.get(ctx, site+"/"+s.Name())
}

// Fetch implements persistence.Archive.
func (a *Archive) Fetch(ctx context.Context, s persistence.Segment, ahead []persistence.Segment) ([]byte, error) {
	object, err := a.cache.get(ctx, s, ahead)
	if err == nil || ctx.Err() != nil {
		return object, ctx.Err()
	}
	for _, flaw := range []error{errGone, errDamaged} {
		if errors.Is(err, flaw) {
			return nil, fmt.Errorf("an object is %w%s", flaw, seeStatus)
		}
	}
	return nil, errNotFetched
}
