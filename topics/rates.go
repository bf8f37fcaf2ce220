package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/throttle"
)

// Held tells a connection that its producer's sends wait for a publish rate. They
// get their Receipts as they pass, perhaps in parts; those that still wait when the
// session ends are dropped.
type Held struct{ Session session.ID }

// followRate is how often a dispatch rate that is relative follows the publish rate.
const followRate = time.Second

// rates holds a topic's limiters, and the sends that wait for them.
type rates struct {
	group   *throttle.Group // nil unless the namespace is in one
	in, out throttle.Limiter
	inflow  throttle.Chain
	// held is in the order of arrival. The connections' credits bound it.
	held     []Publish
	resumeAt time.Time
	// followAt is zero unless a dispatch rate is relative.
	followAt time.Time
}

func (t *core) setRates() {
	r, in := &t.rates, policy.PublishRate.In(t.policies)
	rate := throttle.Rate{Amount: throttle.Amount{Messages: float64(in.Messages), Bytes: float64(in.Bytes)}, Period: time.Second}
	r.in.Set(rate, t.now)
	if r.inflow = nil; rate.Limits() {
		r.inflow = append(r.inflow, &r.in)
	}
	if r.group != nil {
		r.inflow = append(r.inflow, &r.group.Publish)
	}
	r.resumeAt = t.now
	t.setOutflows()
}

func (t *core) setOutflows() {
	t.rates.followAt = time.Time{}
	t.rates.out.Set(t.outRate(policy.DispatchRate), t.now)
	for _, sub := range t.subscriptions.list {
		sub.out.Set(t.ownRate(sub), t.now)
	}
}

func (t *core) ownRate(sub *subscription) throttle.Rate {
	if replicates(sub.name) {
		return t.outRate(policy.ReplicatorDispatchRate)
	}
	return t.outRate(policy.SubscriptionDispatchRate)
}

func (t *core) outRate(p policy.Policy[policy.Outflow]) throttle.Rate {
	out := p.In(t.policies)
	rate := throttle.Rate{Period: max(out.Period.Duration(), time.Second)}
	var published throttle.Amount
	if out.Relative {
		in := t.in.Read(t.now)
		published = throttle.Amount{Messages: in.MessageRate * rate.Period.Seconds(), Bytes: in.ByteRate * rate.Period.Seconds()}
		t.rates.followAt = t.now.Add(followRate)
	}
	if out.Messages > 0 {
		rate.Messages = float64(out.Messages) + published.Messages
	}
	if out.Bytes > 0 {
		rate.Bytes = float64(out.Bytes) + published.Bytes
	}
	return rate
}

// outflow returns the limiters that a subscription's deliveries must pass.
func (t *core) outflow(sub *subscription) (chain throttle.Chain) {
	if rate := t.ownRate(sub); rate.Limits() {
		sub.out.Set(rate, t.now)
		chain = append(chain, &sub.out)
	}
	if replicates(sub.name) {
		return chain
	}
	if t.outRate(policy.DispatchRate).Limits() {
		chain = append(chain, &t.rates.out)
	}
	if t.rates.group != nil {
		chain = append(chain, &t.rates.group.Dispatch)
	}
	return chain
}

// publishOrHold publishes what the rates allow now, and holds the rest.
func (t *core) publishOrHold(msg Publish) {
	r := &t.rates
	if len(r.inflow) == 0 && len(r.held) == 0 {
		t.publish(msg)
		return
	}
	if t.producers.bySession[msg.Session] == nil && t.feedOf(msg.Session) == nil {
		return
	}
	if r.held = append(r.held, msg); len(r.held) == 1 {
		t.passHeld()
	}
	if len(r.held) > 0 {
		t.send(msg.Session.Conn, Held{msg.Session.ID})
	}
}

func (t *core) passHeld() {
	for r := &t.rates; len(r.held) > 0; {
		first := r.held[0]
		n, pause := 0, r.inflow.Pause(t.now)
		for ; n < len(first.Sends) && pause == 0; n++ {
			r.inflow.Charge(t.now, int64(first.Sends[n].Messages), int64(len(first.Sends[n].Data)))
			pause = r.inflow.Pause(t.now)
		}
		// The queue is put right first, since a publish can end its session.
		if r.held[0].Sends = first.Sends[n:]; n == len(first.Sends) {
			r.held[0], r.held = Publish{}, r.held[1:]
		}
		if n > 0 {
			t.publish(Publish{Session: first.Session, Sends: first.Sends[:n]})
		}
		// After a limit is lifted, all that was held must not become one write.
		if pause > 0 || t.writeIsFull() {
			r.resumeAt = t.now.Add(max(pause, time.Millisecond))
			return
		}
	}
}

func (t *core) dropHeld(s session.Session) {
	t.rates.held = slices.DeleteFunc(t.rates.held, func(p Publish) bool { return p.Session == s })
}

func (t *core) tickRates() {
	if r := &t.rates; len(r.held) > 0 && !r.resumeAt.After(t.now) {
		t.passHeld()
	}
	if at := t.rates.followAt; !at.IsZero() && !at.After(t.now) {
		t.setOutflows()
	}
}

func (r *rates) passAt() time.Time {
	if len(r.held) == 0 {
		return time.Time{}
	}
	return r.resumeAt
}
