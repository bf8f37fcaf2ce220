package dispatchers

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

func (a *dispatcher) discard(msg Discard, sender kit.PID) {
	end, _ := a.core.extent.Ledgers.Whole().Resolve(msg.Before)
	end = min(end, a.core.extent.Stable())
	seeks := a.core.seeks
	finish := func(spared *roaring64.Bitmap, err error) {
		if err != nil {
			a.host.Send(sender, fault.From(err))
			return
		}
		// A seek that has come since would have undone it.
		if seeks == a.core.seeks && !a.core.outdated(msg.AsOf) {
			a.core.progress.AddPending(spared) // An abort must bring them back.
			a.core.discard(end, spared)
		}
		a.core.outbox.confirm(kit.Letter{To: sender, Message: kit.Done{}})
		a.settle()
	}
	if msg.SpareFrom == 0 {
		finish(roaring64.New(), nil)
		return
	}
	kit.Go(a.host, func(ctx context.Context) (*roaring64.Bitmap, error) {
		return dueFrom(ctx, a.cfg.Reader, msg.SpareFrom)
	}, finish)
}

func (a *dispatcher) weigh(msg Weigh, sender kit.PID) {
	progress, ledgers := a.core.progress.Clone(), a.core.extent.Ledgers
	kit.Go(a.host, func(ctx context.Context) (Weight, error) {
		return weigh(ctx, a.cfg.Reader.Scan, progress, ledgers, msg.MaxBytes)
	}, func(w Weight, err error) {
		if err != nil {
			a.host.Send(sender, fault.From(err))
			return
		}
		a.host.Send(sender, w)
	})
}
