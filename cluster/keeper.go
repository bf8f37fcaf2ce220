package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// maxWrite is how long a record may go unanswered. An owner then closes its clients.
	maxWrite = 15 * time.Second
	// maxMissing is how long a log may answer, and not give a record that others
	// have applied. The replica that this node reads is then taken to have lost it.
	maxMissing = 20 * time.Second
)

// A keeper holds this node's copy of one bundle. Its goroutine alone uses all
// but the channels, shared and handover.
type keeper struct {
	member *Member
	bundle names.Bundle
	log    *slog.Logger

	offers chan offer
	poke   chan struct{}
	wishes chan move
	// frames is signalled when the tenure has one to write.
	frames   chan struct{}
	shared   shared
	handover atomic.Pointer[handover]

	chain    Log
	replica  *persistence.Replica // nil while there is no copy
	broken   bool
	done     bool
	unfollow func()
	// offered is whether a record has come unasked since the last round.
	offered bool
	// vacant is since when no node has said that it owns the bundle.
	vacant    time.Time
	missing   sample  // a record that the log does not give, and since when
	tenure    *tenure // nil unless this node is the owner
	departure *departure
}

// A handover says where to send the clients that are closed until a given time.
type handover struct {
	urls  URLs
	until time.Time
}

type offer struct {
	sequence uint64
	data     []byte
}

// shared is what a keeper shows to other goroutines.
type shared struct {
	sync.Mutex
	holds  bool // a copy that can follow the log
	ending bool // its tenure is
	failed bool // its last attempt at a copy has
	progress
	tenure *tenure
	says   *ownership
}

func (m *Member) newKeeper(b names.Bundle) *keeper {
	k := &keeper{
		member: m, bundle: b,
		offers: make(chan offer), poke: make(chan struct{}, 1), wishes: make(chan move, 1), frames: make(chan struct{}, 1),
	}
	k.name()
	return k
}

// name can give the bundle's namespace only once the node has the catalog.
func (k *keeper) name() {
	k.log = k.member.cfg.Log.With("bundle", k.member.catalog.View().NameOf(k.bundle), "number", k.bundle.Number)
}

// run returns once there is nothing more to keep, with the bundles that have
// taken this one's place.
func (k *keeper) run(ctx context.Context) (children []names.Bundle) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer k.stopFollowing()
	defer k.abdicate()
	if !k.findLog(ctx) {
		return nil
	}
	k.must(k.load())
	for sleep.Wake(k.poke); !k.done; k.settle(ctx) {
		select {
		case <-ctx.Done():
			return nil
		case o := <-k.offers:
			k.take(ctx, o)
		case <-k.frames:
			k.commit(ctx)
		case wish := <-k.wishes:
			if k.tenure != nil && k.tenure.ending == nil {
				k.tenure.heir, k.tenure.wish = wish.To, wish
				k.tend(ctx)
			}
		case <-k.poke:
			k.tend(ctx)
		}
	}
	if k.replica != nil {
		return k.replica.Mark().Children
	}
	return nil
}

// findLog waits for this node's catalog to name the bundle's log, and reports
// whether there is one.
func (k *keeper) findLog(ctx context.Context) bool {
	log, logged := catalogLog, k.bundle == catalog.Bundle
	if !logged && k.member.await(ctx, func(c *census) bool {
		log, logged = c.view.Log(k.bundle)
		return logged || gone(c.view, k.bundle)
	}) && !logged {
		k.drop("its bundle is gone")
	}
	k.chain = k.member.chain(log)
	k.name()
	return logged
}

// must ends the process at a failure of the node's own disk, as a single node's
// commit does. The other keepers carry on. At damage, which a new process would
// meet again, it ends the keeper and has the node renewed.
func (k *keeper) must(err error) {
	if renew := k.member.cfg.Renew; renew != nil && persistence.IsDamage(err) {
		renew()
		runtime.Goexit()
	}
	if err != nil {
		panic(fmt.Errorf("keep bundle %d: %w", k.bundle.Number, err))
	}
}

// load takes up the copy that the store holds, if any. It is durable.
func (k *keeper) load() error {
	mark, ok, err := k.member.cfg.Store.Copy(k.bundle)
	if !ok {
		return err
	}
	k.replica, k.broken, k.vacant = k.member.cfg.Store.Replica(mark, k.chain), false, time.Time{}
	k.shared.Lock()
	k.shared.Flushed = mark.Sequence
	k.shared.Unlock()
	k.applied(nil)
	k.member.announce()
	return nil
}

func (k *keeper) following() bool { return k.replica != nil && !k.broken && k.tenure == nil }

// applied follows any use of the replica, and reports whether the copy is sound.
func (k *keeper) applied(err error) bool {
	if errors.Is(err, persistence.ErrBroken) {
		k.log.Error("this copy is set aside until the bundle's owner gives a new one", "cause", err)
		k.broken = true
	}
	if k.bundle == catalog.Bundle {
		k.must(k.member.catalog.Refresh())
	}
	return !k.broken
}

// take applies a record that has come unasked, and any that were missed before it.
func (k *keeper) take(ctx context.Context, o offer) {
	k.offered = true
	if k.following() && k.applied(k.replica.Offer(o.sequence, o.data)) {
		k.catchUp(ctx, o.sequence)
	}
}

// catchUp fetches records up to the given one. With 0 it fetches all there are.
func (k *keeper) catchUp(ctx context.Context, upTo uint64) {
	for found := true; found && (upTo == 0 || k.replica.Mark().Sequence < upTo); {
		var err error
		found, err = k.replica.Next(ctx, upTo != 0)
		if err == nil && !found && upTo != 0 {
			err = k.misses()
		} else {
			k.missing = sample{}
		}
		found = k.applied(err) && found && err == nil
		k.share()
	}
}

// misses gives up on the next record only while there is an owner to copy from.
func (k *keeper) misses() error {
	next := k.replica.Mark().Sequence + 1
	if _, says := k.member.census().owner(k.bundle.Number); says == nil || k.missing.sequence != next {
		k.missing = sample{next, time.Now()}
	}
	if time.Since(k.missing.at) > maxMissing {
		return fmt.Errorf("%w: the log does not give record %d", persistence.ErrBroken, next)
	}
	return nil
}

// settle acts on where the last step has left the log.
func (k *keeper) settle(ctx context.Context) {
	if k.replica != nil {
		mark := k.replica.Mark()
		k.arrived(mark)
		if _, listed := mark.Keeper(k.member.id); mark.Children != nil {
			k.done = true
		} else if !listed {
			k.drop("it has been struck off")
		} else if mark.Heir == k.member.id && k.following() && k.vacant.IsZero() {
			// The bundle's clients are waiting.
			k.claimIfDue(ctx, k.member.census())
		}
	}
	if !k.following() {
		k.stopFollowing()
	} else if k.unfollow == nil {
		// If this fails, heartbeats still tell of new records.
		k.unfollow, _ = k.chain.Follow(func(sequence uint64, data []byte) {
			select {
			case k.offers <- offer{sequence, data}:
			case <-ctx.Done():
			}
		})
	}
	k.share()
}

func (k *keeper) stopFollowing() {
	if k.unfollow != nil {
		k.unfollow()
		k.unfollow = nil
	}
}

func (k *keeper) share() {
	s := &k.shared
	s.Lock()
	defer s.Unlock()
	s.holds, s.tenure, s.says = k.replica != nil && !k.broken && !k.done, k.tenure, nil
	s.ending = k.tenure != nil && k.tenure.ending != nil
	if !s.holds {
		s.progress = progress{}
		return
	}
	mark := k.replica.Mark()
	s.Applied = mark.Sequence
	if t := k.tenure; t != nil {
		s.says = &ownership{Bundle: k.bundle, Epoch: mark.Epoch, Keepers: mark.Keepers, Busy: t.heir != "" || t.ending != nil || joining(mark)}
	}
}

func joining(m persistence.Mark) bool {
	return slices.ContainsFunc(m.Keepers, func(k persistence.Keeper) bool { return !k.Ready })
}

func (k *keeper) tend(ctx context.Context) {
	c := k.member.census()
	switch {
	case retired(c.view, k.bundle):
		k.drop("its bundle is gone")
	case k.tenure != nil:
		k.govern(ctx, c)
	case k.following():
		furthest := c.furthest(k.bundle.Number)
		if gone(c.view, k.bundle) {
			// No node says how far a sealed log goes, and this copy keeps those of
			// its successors off the node until it has met the seal or a gap.
			furthest = math.MaxUint64
		}
		// While offers come, the rest waits behind them. Fetching it takes a round trip for
		// each record, as writing it did, so the copy of a busy bundle would never catch up.
		if furthest > k.replica.Mark().Sequence && !k.offered {
			k.catchUp(ctx, furthest)
		}
		k.offered = false
		k.claimIfDue(ctx, c)
	default:
		k.obtain(ctx, c)
	}
}

// gone reports whether a bundle has been split or deleted.
func gone(view *catalog.View, b names.Bundle) bool {
	return b != catalog.Bundle && view.Numbered(b) && !view.Lists(b) && !slices.ContainsFunc(view.BundlesIn(b.Namespace),
		func(parent names.Bundle) bool { return slices.Contains(view.Children(parent), b) })
}

// retired reports whether a bundle is gone, and its log with it.
func retired(view *catalog.View, b names.Bundle) bool {
	_, logged := view.Log(b)
	return !logged && gone(view, b)
}

func (k *keeper) drop(why string) {
	k.abdicate()
	k.log.Debug("copy dropped", "cause", why)
	k.replica, k.done = nil, true
	k.share()
	k.must(k.member.cfg.Store.DropCopy(k.bundle))
}

func (k *keeper) claimIfDue(ctx context.Context, c *census) {
	before := k.replica.Mark()
	if _, says := c.owner(k.bundle.Number); says != nil && says.Epoch >= before.Epoch && before.Owner != "" && before.Owner != c.self {
		k.vacant = time.Time{}
		return
	}
	if k.vacant.IsZero() {
		k.vacant = time.Now()
	}
	if delay, may := claimDelay(c, before); k.broken || !may || time.Since(k.vacant) < delay {
		return
	}
	k.catchUp(ctx, 0)
	mark := k.replica.Mark()
	if mark.Epoch != before.Epoch || mark.Heir != before.Heir {
		k.vacant = time.Time{}
		return
	}
	if _, may := claimDelay(c, mark); may && !k.broken {
		k.log.Debug("claim due", "after", mark.Sequence)
		if k.write(ctx, persistence.Record{Claim: c.self}) {
			k.claimed(mark)
			k.begin()
		}
	}
	k.vacant = time.Time{}
}

// write reports whether the record is in the log. If not, a tenure is over.
func (k *keeper) write(ctx context.Context, record persistence.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, maxWrite)
	defer cancel()
	record.Catalog = k.member.catalog.View().Version()
	err := k.replica.Write(ctx, record)
	if k.applied(err); err == nil {
		return true
	}
	switch {
	case errors.Is(context.Cause(ctx), context.Canceled):
	case k.tenure != nil:
		k.log.Warn("bundle lost: its clients are closed", "cause", err)
	case errors.Is(err, persistence.ErrRefused):
		k.log.Error("the log neither takes a claim nor gives a later record; if that lasts, it has lost records: see `geminga cluster recover`", "after", k.replica.Mark().Sequence)
	}
	k.abdicate()
	return false
}
