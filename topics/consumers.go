package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/session"
)

func (t *core) subscribe(msg Subscribe) {
	s := msg.Consumer.Session
	sub, err := t.subscriptionFor(msg)
	if err != nil {
		var holder kit.PID
		if err.Kind == fault.ConsumerBusy {
			holder = t.formerConn(msg)
		}
		t.confirm(s.Refuse(fault.New(err.Kind, "subscribe %q to %s: %s", msg.Subscription.Name, t.ref.Name, err.Text), holder))
		return
	}
	sub.sessions, sub.keepUntil = append(sub.sessions, s), time.Time{}
	if sub.subscribers == nil {
		sub.subscribers = map[session.Session]subscriber{}
	}
	sub.subscribers[s] = subscriberOf(msg.Consumer.Client)
	t.subscriptions.consumers++
	t.enrol(s, sub)
	t.lead(sub, msg.Subscription.Replicated)
	t.then(func() {
		if t.clients[s.Conn][s.ID] == sub {
			t.do(forward{sub.id, t.joining(sub, msg.Consumer)})
		}
	})
}

func (t *core) subscriptionFor(msg Subscribe) (*subscription, *fault.Error) {
	if err := t.use(); err != nil {
		return nil, err
	}
	if err := t.limitConsumer(msg); err != nil {
		return nil, err
	}
	spec := msg.Subscription
	spec.Durable = spec.Durable && t.persistent()
	switch sub := t.subscriptions.byName[spec.Name]; {
	case sub == nil:
		err := t.autoCreate(spec)
		return t.subscriptions.byName[spec.Name], err
	case sub.durable && !spec.Durable:
		return nil, fault.New(fault.NotAllowed, "a durable subscription has that name; use another")
	case !sub.durable && spec.Durable:
		return nil, fault.New(fault.NotAllowed, "a non-durable subscription has that name; use another")
	case sub.down:
		return nil, t.errDown(sub)
	default:
		return sub, nil
	}
}

func (t *core) left(msg dispatchers.Left) {
	if sub := t.subscriptions.byID[msg.Subscription]; sub != nil {
		t.release(sub, msg.Session)
		t.dropIfAbandoned(sub)
	}
}

// release forgets a consumer, if it is one, without telling it.
func (t *core) release(sub *subscription, s session.Session) {
	if i := slices.Index(sub.sessions, s); i >= 0 {
		sub.sessions = slices.Delete(sub.sessions, i, i+1)
		delete(sub.subscribers, s)
		t.subscriptions.consumers--
		t.strike(s)
	}
}

func (t *core) dropIfAbandoned(sub *subscription) {
	switch {
	case sub.durable || len(sub.sessions) > 0:
	case sub.keepUntil.After(t.now):
		t.sweepSoon()
	default:
		t.drop(sub)
	}
}

// evict answers for a dispatcher that will say no more.
func (t *core) evict(sub *subscription) {
	sub.cutOff = sub.cutOff || len(sub.sessions)+len(sub.seekers) > 0
	for _, s := range sub.sessions {
		t.strike(s)
		t.confirm(s.End())
	}
	for _, seeker := range sub.seekers {
		t.answer(seeker, t.errDown(sub))
	}
	t.subscriptions.consumers -= len(sub.sessions)
	sub.sessions, sub.subscribers, sub.seekers = nil, nil, nil
}
