package geo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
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
)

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
	for _, mark := range sub.Lacks {
		progress.Lacks = append(progress.Lacks, WireMark(mark))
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
