package topics

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

var (
	epoch     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	bundlePID = kit.PID{ID: "bundle"}
)

func testSettings() Settings {
	return Settings{
		LedgerEntries: 100, LedgerSize: 1 << 20, LedgerAge: time.Hour,
		SweepInterval: 5 * time.Second, IdleTimeout: time.Minute, AutoCreateSubscriptions: true,
	}
}

// A rig stands in for a core's actor, journal, cursors and dispatchers. Nothing
// in it moves until a test says so.
type rig struct {
	t        require.TestingT
	settings Settings
	ref      names.Ref
	now      time.Time
	// observe gets every effect, and each commit once it is on the disk.
	observe func(any)

	disk disk
	life
}

// A life is what a crash loses.
type life struct {
	core    *core // nil while the topic is stopped
	commits []commit
	ledgers int64
	pairs   map[uint64]*fakePair
	mailbox []any // what the pairs have told the topic
}

func newRig(t require.TestingT, settings Settings, domain names.Domain, observe func(any)) *rig {
	return &rig{
		t: t, settings: settings, now: epoch, observe: observe, disk: disk{floors: map[uint64]entry.Position{}},
		ref: names.Ref{Name: names.Topic{Domain: domain, Namespace: names.Default, Local: "t"}},
	}
}

func (r *rig) replayed() *state {
	s, err := replay(r.disk.history)
	require.NoError(r.t, err)
	return s
}

func (r *rig) start() {
	r.life = life{ledgers: r.disk.ledgers, pairs: map[uint64]*fakePair{}}
	r.core = newCore(r.settings, r.ref, bundlePID, r.replayed(), func() int64 {
		r.ledgers++
		return r.ledgers
	}, r.now)
}

// flush does as the actor's does.
func (r *rig) flush() {
	r.core.tick(r.now)
	r.perform()
	if w, stored := r.core.seal(); w != nil {
		r.commits = append(r.commits, commit{write: w, stored: stored, snapshot: r.core.snapshot(), ledgers: r.ledgers})
	}
}

// store puts the oldest commit on the disk, and does not tell the core.
func (r *rig) store() commit {
	c := r.commits[0]
	r.commits = r.commits[1:]
	if r.core.persistent() {
		r.disk.store(c)
		r.observe(c)
	}
	return c
}

func (r *rig) land() {
	r.core.landed(r.store().write, r.now)
	r.perform()
}

// crash stops the topic with only the first kept of its commits stored.
func (r *rig) crash(kept int) {
	for range kept {
		r.store()
	}
	r.life = life{}
}

func (r *rig) perform() {
	stopped := false
	for _, e := range r.core.takeEffects() {
		r.observe(e)
		switch e := e.(type) {
		case forward:
			if p := r.pairs[e.subscription]; p != nil && !p.crashed {
				p.inbox = append(p.inbox, e.message)
			}
		case startActors:
			r.startPair(e.subscription)
		case stopActors:
			r.stopPair(e.subscription)
		case halt, forget:
			stopped = true
		}
	}
	if stopped {
		for id := range r.pairs {
			r.stopPair(id)
		}
		r.crash(len(r.commits))
	}
}

// step does one thing that is waiting to be done, and reports whether there was any.
func (r *rig) step(disk, cursors bool) bool {
	if r.core == nil {
		return false
	}
	if r.flush(); disk && len(r.commits) > 0 {
		r.land()
		return true
	}
	if len(r.mailbox) > 0 {
		r.deliver()
		return true
	}
	for _, p := range inOrder(r.pairs) {
		if p.dispatch() || cursors && r.record(p) {
			return true
		}
	}
	return false
}
