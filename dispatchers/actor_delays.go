package dispatchers

import (
	"context"
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/persistence"
)

func (a *dispatcher) readDelays(from persistence.Delay, upTo int64) {
	kit.Go(a.host, func(context.Context) (delayPage, error) {
		due, next, err := a.cfg.Reader.Delays(from, upTo, maxDelayRows)
		return delayPage{due, next}, err
	}, func(page delayPage, err error) {
		if err != nil {
			panic(err)
		}
		a.core.delaysRead(page)
		a.settle()
	})
}

func (a *dispatcher) foresee(from persistence.Delay) {
	kit.Go(a.host, func(context.Context) (forecast, error) { return readForecast(a.cfg.Reader, from) }, func(f forecast, err error) {
		if err != nil {
			panic(err)
		}
		if a.core.foreseen(f, time.Now()); f.next != nil {
			a.foresee(*f.next)
		}
		a.settle()
	})
}

func readForecast(reader *persistence.Reader, from persistence.Delay) (forecast, error) {
	f := forecast{positions: roaring64.New()}
	for page := range foresightPages {
		rows, next, err := reader.Delays(from, math.MaxInt64, maxDelayRows)
		if page == 0 && len(rows) > 0 {
			f.from = rows[0].Due
		}
		for _, row := range rows {
			f.positions.Add(uint64(row.Position))
			from = persistence.Delay{Due: row.Due, Position: row.Position + 1}
		}
		if err != nil || next == 0 {
			return f, err
		}
	}
	f.next = &from
	return f, nil
}

// dueFrom returns the positions of the delayed entries that are due at a time or later.
func dueFrom(ctx context.Context, reader *persistence.Reader, at int64) (*roaring64.Bitmap, error) {
	positions := roaring64.New()
	for from := (persistence.Delay{Due: at}); ctx.Err() == nil; {
		rows, next, err := reader.Delays(from, math.MaxInt64, maxDelayRows)
		for _, row := range rows {
			positions.Add(uint64(row.Position))
			from = persistence.Delay{Due: row.Due, Position: row.Position + 1}
		}
		if err != nil || next == 0 {
			return positions, err
		}
	}
	return nil, ctx.Err()
}
