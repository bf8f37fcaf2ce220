package dispatchers

import (
	"time"

	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Report is a dispatcher's answer to kit.Survey. Its fields are those of Stats.
type Report struct {
	Topic                     names.Topic
	Subscription              string
	Type                      Type
	Consumers                 int
	Backlog, Delayed, Unacked int64
	Durable, Throttled        bool
	Out, Redelivered          meter.Reading
}

// Report implements kit.Reporter.
func (a *dispatcher) Report() (Report, bool) {
	d, now := a.core, time.Now()
	if d == nil {
		return Report{}, false
	}
	r := Report{
		Topic: d.sub.Topic, Subscription: d.sub.Name, Consumers: len(d.consumers),
		Backlog: d.progress.Backlog(d.extent.Ledgers.End), Delayed: int64(d.delays.held.GetCardinality()), Unacked: d.pending.messages,
		Durable: d.sub.Durable, Throttled: d.throttled, Out: d.out.Read(now), Redelivered: d.redelivered.Read(now),
	}
	if r.Consumers > 0 {
		r.Type = d.mode.Type
	}
	return r, true
}
