package importer

import (
	"context"
	"fmt"
	"slices"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
)

// ackBatch is how many entries are read before their acks are sent.
const ackBatch = 10_000

// A follower brings a subscription of the target up to the source's.
type follower struct {
	subscription
	// ours is what the target had acked, by the target's ids.
	ours cursor
	// through and holes are the acks to send: a cumulative one, and single ones.
	through entry.ID
	holes   []entry.ID
	// ahead says that the target has acked an entry that the source has not.
	ahead, passedMark bool
}

// see takes the target's entries in order, from no later than the first after its mark.
func (f *follower) see(id entry.ID, s stamp) {
	if !f.passedMark && after(id, f.ours.mark()) {
		f.passedMark, f.ahead = true, f.ahead || !f.acked.has(s.previous)
	}
	switch theirs, ours := f.acked.has(s.origin), f.ours.has(id); {
	case ours:
		f.ahead = f.ahead || !theirs
	case !after(s.origin, f.acked.mark()):
		f.through = id
	case theirs:
		f.holes = append(f.holes, id)
	}
}

// done reports whether no entry after the given one can concern f.
func (f *follower) done(s stamp) bool { return f.passedMark && !after(f.acked.end(), s.origin) }

// copyAcks reads the target from its oldest unacked entry, as far as the source has acked.
func (p *partition) copyAcks(ctx context.Context, at link.Broker, last bookmark) error {
	ours, err := readLog(ctx, p.target, p.name)
	if err != nil {
		return err
	}
	var all, behind []*follower
	from := last.copy
	for _, sub := range p.subscriptions {
		f := &follower{subscription: sub, through: entry.Earliest}
		if f.ours, err = ours.cursor(sub.name); err != nil {
			return err
		}
		if all = append(all, f); ours.entries == 0 || !after(last.copy, f.ours.mark()) {
			f.ahead = !f.acked.has(last.origin)
			continue
		}
		if behind = append(behind, f); after(from, f.ours.mark()) {
			from = f.ours.mark()
		}
	}
	if len(behind) > 0 {
		if err := p.follow(ctx, at, behind, from, last.copy); err != nil {
			return err
		}
	}
	for _, f := range all {
		if f.ahead {
			p.report.omit(p.name.String(), "a part of the backlog of %q, which the target has acked or trimmed since an earlier import; "+
				"to have it back, delete the target's topic and import again", f.name)
		}
	}
	return nil
}

func (p *partition) follow(ctx context.Context, at link.Broker, followers []*follower, from, to entry.ID) error {
	reader, err := link.Read(ctx, at, p.name.String(), from, false)
	if err != nil {
		return err
	}
	defer reader.Close()
	for read, more := 1, true; more; read++ {
		e, err := reader.Next(readTime)
		if err != nil {
			return err
		}
		s, stamped := stampOf(e)
		if !stamped {
			return errForeign
		}
		for _, f := range followers {
			f.see(e.ID, s)
		}
		if more = after(to, e.ID) && slices.ContainsFunc(followers, func(f *follower) bool { return !f.done(s) }); more && read%ackBatch != 0 {
			continue
		}
		for _, f := range followers {
			if err := p.sendAcks(ctx, at, f); err != nil {
				return fmt.Errorf("ack on %q, which must have no consumer at the target: %w", f.name, err)
			}
		}
	}
	return nil
}

func (p *partition) sendAcks(ctx context.Context, at link.Broker, f *follower) error {
	if f.through == entry.Earliest && len(f.holes) == 0 {
		return nil
	}
	acker, err := link.NewAcker(ctx, at, p.name.String(), f.name)
	if err != nil {
		return err
	}
	defer acker.Close()
	if f.through != entry.Earliest {
		err = acker.Ack(true, f.through)
	}
	if err == nil && len(f.holes) > 0 {
		err = acker.Ack(false, f.holes...)
	}
	f.through, f.holes = entry.Earliest, f.holes[:0]
	return err
}
