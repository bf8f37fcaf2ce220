package topics

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/actors/kit"
)

// maxArchivedSurvey bounds a survey that may read the archive, since producers wait
// for the first under a quota, and must not for a store that hangs.
const maxArchivedSurvey = 10 * time.Second

// maxDiscard bounds the wait for dispatchers, since a cursor may be parked.
const maxDiscard = 10 * time.Second

func (a *topic) survey(s survey) {
	archived := a.core.archiving.GetEvicted() > uint64(s.floor)
	kit.Go(a.host, func(ctx context.Context) (findings, error) {
		if archived {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, maxArchivedSurvey)
			defer cancel()
		}
		return s.run(ctx, a.reader)
	}, func(found findings, err error) {
		if err != nil {
			// The policies wait, and the topic's clients go on.
			a.host.Log().Error("the backlog cannot be measured", "cause", err)
			found = findings{due: s.now}
		}
		a.followPolicies()
		a.core.surveyed(s, found, time.Now())
		a.settle()
	})
}

func (a *topic) discard(orders []order) {
	targets := make([]kit.PID, len(orders))
	for i, o := range orders {
		targets[i] = a.dispatcher(o.subscription)
	}
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		ctx, cancel := context.WithTimeout(ctx, maxDiscard)
		defer cancel()
		var asking errgroup.Group
		for i, o := range orders {
			asking.Go(func() error {
				_, err := kit.Ask[kit.Done](ctx, a.host.System(), targets[i], o.Discard)
				return err
			})
		}
		return kit.Done{}, asking.Wait()
	}, func(_ kit.Done, err error) {
		a.core.discarded(err == nil)
		a.settle()
	})
}
