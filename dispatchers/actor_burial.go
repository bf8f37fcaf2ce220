package dispatchers

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
)

// bury carries a verdict out.
func (a *dispatcher) bury(number uint64) {
	letter, ok := a.core.deadLetter(number)
	if !ok {
		return
	}
	if a.core.progress.Acked(letter.Position) {
		a.core.buried(number)
		return
	}
	letter.ID = a.core.extent.Ledgers.ID(letter.Position)
	if a.stopBurial != nil {
		a.stopBurial() // One that a seek has quashed may still wait for its topic.
	}
	burial, stop := context.WithCancel(context.Background())
	a.stopBurial = stop
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		defer context.AfterFunc(ctx, stop)()
		entries, err := a.cfg.Reader.Read(burial, letter.Position, letter.Position+1, 1)
		if err != nil || len(entries) == 0 {
			return kit.Done{}, err // It has been acked and trimmed since the verdict.
		}
		letter.Data = entries[0].Data
		return kit.Done{}, a.cfg.Bury(burial, letter)
	}, func(_ kit.Done, err error) {
		if err == nil {
			a.core.buried(number)
			a.settle()
		} else if burial.Err() == nil && !a.awaitsArchive(err, func() { a.bury(number) }) {
			panic(err)
		}
	})
}
