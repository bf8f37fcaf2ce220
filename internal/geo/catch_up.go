package geo

import (
	"context"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/topics"
)

const (
	// maxCatchUp is how much of a backlog one report has read, in bytes.
	maxCatchUp = 64 << 20
	// maxLacks is two for each cluster that a topic can have heard from, and one for its own.
	maxLacks = 4*policy.MaxClusters + 1
)

var errPartly = fault.New(fault.Overloaded, "the subscription has caught up in part; report it again")

// CatchUp acks a subscription's entries up to the first that its counterpart has not.
func (s *Service) CatchUp(ctx context.Context, l topics.Laggard) error {
	first, err := kit.Ask[dispatchers.Place](ctx, s.broker.System, l.Dispatcher, dispatchers.Unacked{})
	if err != nil {
		return err
	}
	if p, _ := l.Ledgers.Whole().Resolve(first.ID); p < l.Floor {
		return errPartly // A seek has brought back entries that would be acked unjudged.
	}
	c, err := coverOf(ctx, s.broker.Cluster, l)
	end, budget, lacked := l.Floor, maxCatchUp, false
	if err == nil && end < l.End {
		err = l.Reader.Scan(ctx, end, l.End, func(run []entry.Entry) bool {
			for _, e := range run {
				at, covered := c.covers(l.Ledgers.ID(end), e)
				if lacked = covered && c.lacked(at); e.Position != end || !covered || lacked {
					return false
				}
				end, budget = end+1, budget-len(e.Data)
			}
			return budget > 0
		})
	}
	if err == nil && end > l.Floor {
		_, err = kit.Ask[kit.Done](ctx, s.broker.System, l.Dispatcher, dispatchers.Discard{Before: l.Ledgers.At(end), AsOf: first})
	}
	switch {
	case err != nil:
		return err
	case lacked:
		return fault.New(fault.NotAllowed, "subscription %q has a backlog in cluster %s that its counterpart in cluster %s may never have had; consume or clear it there",
			l.Subscription, c.self, c.reporter)
	case budget <= 0 || c.awaits(l.Origins):
		return errPartly
	}
	return nil
}

func coverOf(ctx context.Context, self string, l topics.Laggard) (c cover, err error) {
	c = cover{self: self, reporter: l.From, acked: map[string]entry.ID{}, lacks: l.Lacks, within: map[string]span{}}
	for _, mark := range l.Acked {
		c.acked[mark.Cluster] = mark.ID
		if mark.Cluster == c.self && !holds(ctx, l, mark) {
			delete(c.acked, c.self) // It has gone, or is of an earlier life of this topic.
		}
		for _, origin := range l.Origins {
			if origin.Cluster == mark.Cluster && origin.Cluster != c.reporter && origin.LifeBegan > 0 {
				if c.within[mark.Cluster], err = spanOf(ctx, l, mark, origin); err != nil {
					return c, err
				}
			}
		}
	}
	return c, nil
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
	lacks          []topics.Mark
	// within bounds the marks of third clusters whose topics have been made anew.
	within map[string]span
}

// covers returns where the entry of an id was published, and whether the report reaches it.
func (c cover) covers(id entry.ID, e entry.Entry) (at topics.Mark, reached bool) {
	route, err := wire.RouteOf(e.Data, c.reporter)
	at = topics.Mark{Cluster: c.self, ID: id}
	switch {
	case err != nil, !route.Reaches && route.From != c.reporter:
		return at, false // The reporter has never had it.
	case route.Origin != nil:
		at = topics.Mark{Cluster: route.From, ID: *route.Origin}
	case route.From != "":
		return at, false // Its producer has only claimed that, so it went nowhere.
	}
	if s, bounded := c.within[at.Cluster]; bounded && (e.Position < s.first || e.Position >= s.end) {
		return at, false
	}
	last, known := c.acked[at.Cluster]
	return at, known && at.ID.Compare(last) <= 0
}

func (c cover) lacked(at topics.Mark) bool {
	return slices.ContainsFunc(c.lacks, func(m topics.Mark) bool { return m.Cluster == at.Cluster && at.ID.Compare(m.ID) <= 0 })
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
