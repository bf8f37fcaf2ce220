package topics

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

func (a *topic) perform() {
	for _, e := range a.core.takeEffects() {
		switch e := e.(type) {
		case send:
			a.host.Send(e.To, e.Message)
		case forward:
			a.host.Send(a.dispatcher(e.subscription), e.message)
		case remember:
			a.reader.Remember(e.entries)
		case startActors:
			a.startPair(e.subscription)
		case stopActors:
			a.stopPair(e.subscription)
		case watch:
			a.host.Watch(e.conn)
		case unwatch:
			a.host.Unwatch(e.conn)
		case search:
			answerWith(a.host, e.replyTo, func(ctx context.Context) (entry.ID, error) {
				p, err := a.reader.Search(ctx, e.from, e.end, e.publishTime)
				return e.index.At(p), err
			})
		case fetch:
			answerWith(a.host, e.replyTo, func(ctx context.Context) (entry.Entry, error) { return a.read(ctx, e.position) })
		case examine:
			a.examine(e)
		case describe:
			for i := range e.stats.Subscriptions {
				sub := &e.stats.Subscriptions[i]
				sub.Dispatcher = a.dispatcher(sub.id)
			}
			a.host.Send(e.replyTo, e.stats)
		case sizeTail:
			a.sizeTail(e)
		case inquire:
			a.inquire(e.txns)
		case step:
			a.step(e)
		case survey:
			a.survey(e)
		case discard:
			a.discard(e.orders)
		case assign:
			a.assign(e.task)
		case dismissCompactor:
			a.dismissCompactor()
		case searchView:
			a.searchView(e)
		case upload:
			a.upload(e)
		case tidy:
			a.tidy()
		case catchUp:
			a.catchUp(e)
		case rouse:
			a.rouse(e)
		case forget:
			a.forget(e.replyTo)
		case halt:
			a.halt(e.replyTo)
		}
	}
}

func (a *topic) forget(replyTo kit.PID) {
	kit.Go(a.host, func(ctx context.Context) (kit.Done, error) {
		return kit.Done{}, a.cfg.Forget(ctx, a.cfg.Ref)
	}, func(_ kit.Done, err error) {
		if err != nil {
			panic(err) // The next life finds the tombstone, and tries again.
		}
		a.tidy()
		a.halt(replyTo)
	})
}

func (a *topic) halt(replyTo kit.PID) {
	a.host.Send(replyTo, kit.Done{})
	a.host.Stop()
}

func (a *topic) inquire(txns []txn.ID) {
	if a.inquiring {
		return
	}
	a.inquiring = true
	kit.Go(a.host, func(ctx context.Context) ([]txn.ID, error) { return a.cfg.Disowned(ctx, txns) }, func(gone []txn.ID, err error) {
		if a.inquiring = false; err != nil {
			a.host.Log().Warn("an overdue transaction's coordinator does not answer; the topic will ask again", "cause", err)
		}
		a.Receive(disowned{gone})
	})
}

func (a *topic) step(e step) {
	if a.log == nil {
		a.log = a.host.Log()
	}
	a.log.Debug(e.text, "txn", e.txn)
}
