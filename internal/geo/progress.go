package geo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// heraldEvery is how often a subscription that moves is reported.
	heraldEvery = 500 * time.Millisecond
	// lookBack is how many entries before a subscription's floor are searched for the
	// last of each other cluster. One that is not among them is left out of the report.
	lookBack = 256
	// maxCatchUp is how much of a backlog one report has read, in bytes.
	maxCatchUp = 64 << 20
)

var errPartly = fault.New(fault.Overloaded, "the subscription has caught up in part; report it again")

// A herald tells the other cluster how far the replicated subscriptions have got.
//
// Clusters hold the same entries in different orders, but each origin's in that origin's
// order. So all that is before a floor can be stated as one id for each origin.
type herald struct {
	*link
	roused chan struct{}
}

// A report is how the last attempt for a subscription has ended.
type report struct {
	taken bool
	floor entry.Position
	// warned is set from a refusal that has been logged until a report is taken.
	warned bool
}

func (h *herald) update(ctx context.Context, standing topics.Standing, sub topics.Progress, last report) report {
	if last.taken && last.floor == sub.Floor {
		return last
	}
	err := h.tell(ctx, standing, sub)
	if err == nil {
		return report{taken: true, floor: sub.Floor}
	}
	// A link that is down is the pump's to tell of.
	refused, is := errors.AsType[refusal](err)
	if is && !last.warned && refused.code != pb.Code_CODE_TOO_MANY_REQUESTS && refused.code != pb.Code_CODE_SERVICE_NOT_READY {
		h.log.Warn("a subscription is not followed in another cluster", "topic", h.Topic.String(), "subscription", sub.Name, "cluster", h.Cluster, "cause", err)
		last.warned = true
	}
	return report{warned: last.warned}
}

func (h *herald) run(ctx context.Context) {
	var told map[string]report
	for {
		standing, err := h.audit(ctx)
		before := told
		told = map[string]report{}
		for _, sub := range standing.Subscriptions {
			if sub.Leads {
				told[sub.Name] = h.update(ctx, standing, sub, before[sub.Name])
			}
		}
		var again <-chan time.Time
		if err != nil || len(told) > 0 {
			again = time.After(heraldEvery)
		}
		select {
		case <-ctx.Done():
			return
		case <-h.roused:
		case <-again:
		}
	}
}

func (h *herald) tell(ctx context.Context, standing topics.Standing, sub topics.Progress) error {
	acked, err := h.acked(ctx, standing, sub.Floor)
	if err != nil {
		return err
	}
	progress := &pb.SharedProgress{Topic: h.Topic.String(), Subscription: sub.Name, Partitions: h.partitions()}
	if progress.Life, err = h.life(); err != nil {
		return err
	}
	for _, cluster := range slices.Sorted(maps.Keys(acked)) {
		progress.Acked = append(progress.Acked, WireMark(acked[cluster]))
	}
	return h.share(ctx, h.Cluster, &pb.Share{Subject: &pb.Share_SharedProgress{SharedProgress: progress}})
}

// acked returns, by cluster, an entry up to which all of that cluster's are before floor.
func (h *herald) acked(ctx context.Context, standing topics.Standing, floor entry.Position) (map[string]topics.Mark, error) {
	marks, search := map[string]topics.Mark{}, false
	if floor == 0 {
		return marks, nil
	}
	self, first := h.broker.Cluster, standing.Ledgers.First()
	if floor >= first {
		marks[self] = topics.Mark{Cluster: self, ID: standing.Ledgers.Before(floor)}
	}
	for _, origin := range standing.Origins {
		search = search || origin.End > floor
	}
	if search && floor > first {
		err := h.Reader.Scan(ctx, floor-min(floor-first, lookBack), floor, func(run []entry.Entry) bool {
			for _, e := range run {
				if route, _ := wire.RouteOf(e.Data, h.Cluster); route.Origin != nil {
					marks[route.From] = topics.Mark{Cluster: route.From, ID: *route.Origin, PublishTime: route.PublishTime}
				}
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	for _, origin := range standing.Origins {
		if origin.End <= floor {
			marks[origin.Cluster] = origin.Mark
		}
	}
	return marks, nil
}

// CatchUp acks a subscription's entries up to the first that its counterpart has not.
func (s *Service) CatchUp(ctx context.Context, l topics.Laggard) error {
	c := cover{self: s.broker.Cluster, reporter: l.From, acked: map[string]entry.ID{}, within: map[string]span{}}
	var err error
	for _, mark := range l.Acked {
		c.acked[mark.Cluster] = mark.ID
		if mark.Cluster == c.self && !holds(ctx, l, mark) {
			delete(c.acked, c.self) // It has gone, or is of an earlier life of this topic.
		}
		for _, origin := range l.Origins {
			if origin.Cluster == mark.Cluster && origin.Cluster != c.reporter && origin.LifeBegan > 0 {
				if c.within[mark.Cluster], err = spanOf(ctx, l, mark, origin); err != nil {
					return err
				}
			}
		}
	}
	end, budget := l.Floor, maxCatchUp
	if end < l.End {
		err = l.Reader.Scan(ctx, end, l.End, func(run []entry.Entry) bool {
			for _, e := range run {
				if e.Position != end || !c.covers(l.Ledgers.ID(end), e) {
					return false
				}
				end, budget = end+1, budget-len(e.Data)
			}
			return budget > 0
		})
	}
	if err == nil && end > l.Floor {
		_, err = kit.Ask[kit.Done](ctx, s.broker.System, l.Dispatcher, dispatchers.Discard{Before: l.Ledgers.At(end)})
	}
	if err == nil && (budget <= 0 || c.awaits(l.Origins)) {
		return errPartly
	}
	return err
}

// holds reports whether the laggard's topic stores the very entry that a mark names.
func holds(ctx context.Context, l topics.Laggard, mark topics.Mark) bool {
	p, stored := l.Ledgers.Resolve(mark.ID)
	if !stored {
		return false
	}
	entries, err := l.Reader.Read(ctx, p, p+1, 1)
	return err == nil && len(entries) > 0 && entries[0].PublishTime == mark.PublishTime
}

// A span is the positions from first up to end.
type span struct{ first, end entry.Position }

// spanOf returns what a mark speaks for if its cluster's topic has had several lives. Their
// ids do not compare, and only the mark's own entry shows which of them it is of.
func spanOf(ctx context.Context, l topics.Laggard, mark topics.Mark, origin topics.Arrival) (s span, err error) {
	end := min(l.End, origin.End)
	if l.Floor >= end {
		return s, nil
	}
	err = l.Reader.Scan(ctx, l.Floor, end, func(run []entry.Entry) bool {
		for _, e := range run {
			route, _ := wire.RouteOf(e.Data, l.From)
			switch present := e.Position >= origin.LifeBegan; {
			case route.Origin == nil || route.From != mark.Cluster:
			case *route.Origin == mark.ID && route.PublishTime == mark.PublishTime:
				if s.end = e.Position + 1; present {
					s.first = origin.LifeBegan
				}
				return false
			case present && route.Origin.Compare(mark.ID) > 0:
				return false
			}
		}
		return true
	})
	return s, err
}

// A cover is what a subscription has acked in the reporter's cluster.
type cover struct {
	self, reporter string
	acked          map[string]entry.ID
	// within bounds the marks of third clusters whose topics have been made anew.
	within map[string]span
}

func (c cover) covers(id entry.ID, e entry.Entry) bool {
	route, err := wire.RouteOf(e.Data, c.reporter)
	from := c.self
	switch {
	case err != nil, !route.Reaches && route.From != c.reporter:
		return false // The reporter has never had it.
	case route.Origin != nil:
		from, id = route.From, *route.Origin
	case route.From != "":
		return false // Its producer has only claimed that, so it went nowhere.
	}
	if s, bounded := c.within[from]; bounded && (e.Position < s.first || e.Position >= s.end) {
		return false
	}
	last, known := c.acked[from]
	return known && id.Compare(last) <= 0
}

// awaits reports whether entries of a third cluster are acked that have yet to arrive.
func (c cover) awaits(origins []topics.Arrival) bool {
	for cluster, last := range c.acked {
		arrived := slices.ContainsFunc(origins, func(a topics.Arrival) bool { return a.Cluster == cluster && a.ID.Compare(last) >= 0 })
		if cluster != c.self && cluster != c.reporter && last != entry.Earliest && !arrived {
			return true
		}
	}
	return false
}
