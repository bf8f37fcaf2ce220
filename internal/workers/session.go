package workers

import (
	"context"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/shards"
	"github.com/geminga-mq/geminga/internal/work"
)

// rejoinPause follows a shard's end, or a failure to reach it.
const rejoinPause = 20 * time.Millisecond

// From the stream.
type (
	results struct {
		shard int
		list  []*work.Result
	}
	drain struct{}
	leave struct{}
)

// A session stands for one worker before the shards. They watch it, so its end
// gives its turns to others.
type session struct {
	stream *stream
	window int
	host   *kit.Host
	// shards has a zero for each that is not joined.
	shards   []kit.PID
	trials   trials
	draining bool
}

func newSession(st *stream, window int) *session {
	return &session{stream: st, window: window, shards: make([]kit.PID, st.defined.Shards)}
}

func (a *session) Start(h *kit.Host) {
	a.host = h
	for i := range a.shards {
		a.join(i)
	}
}

func (a *session) join(shard int) {
	kit.Go(a.host, func(ctx context.Context) (kit.PID, error) {
		return a.stream.broker.Open(ctx, a.stream.actor.Shard(shard), false)
	}, func(pid kit.PID, err error) {
		switch {
		case a.draining:
		case err != nil:
			a.host.After(10*rejoinPause, func() { a.join(shard) })
		default:
			a.shards[shard] = pid
			a.host.Watch(pid)
			a.host.Send(pid, shards.Join{Worker: a.host.Self(), Window: a.window})
		}
	})
}

func (a *session) Receive(msg any) {
	switch msg := msg.(type) {
	case shards.Turns:
		a.handOut(msg.Frame, msg.Count)
	case shards.Trial:
		a.trials.add(msg)
	case results:
		a.trials.end(msg.shard, msg.list)
		a.host.Send(a.shards[msg.shard], shards.Results{Worker: a.host.Self(), Frame: shards.FrameOf(msg.list...)})
	case kit.Terminated:
		if shard := slices.Index(a.shards, msg.Who); shard >= 0 {
			a.shards[shard] = kit.PID{}
			a.trials.drop(shard)
			a.host.After(rejoinPause, func() { a.join(shard) })
		}
	case drain:
		a.draining = true
		for _, pid := range a.shards {
			a.host.Send(pid, shards.Drain{Worker: a.host.Self()})
		}
	case shards.Drained:
		a.unwatch(a.shards[msg.Shard])
		a.shards[msg.Shard] = kit.PID{}
	case leave:
		a.host.Stop()
		return
	}
	if trial := a.trials.next(); trial != nil {
		a.host.Send(a.shards[trial.Shard], shards.Trying{Worker: a.host.Self(), Turn: trial.Turn})
		a.handOut(trial.Frame, 1)
	}
	if a.draining && !slices.ContainsFunc(a.shards, func(pid kit.PID) bool { return !pid.IsZero() }) {
		a.stream.end(errOver)
	}
}

func (a *session) handOut(frame []byte, turns int) {
	a.stream.owed.Add(int64(turns))
	select {
	case a.stream.out <- frame:
	default:
		a.stream.end(fault.New(fault.Overloaded, "the worker does not read its turns"))
	}
}

func (a *session) unwatch(pid kit.PID) {
	if !pid.IsZero() {
		a.host.Unwatch(pid)
	}
}

func (a *session) Stop() {
	for _, pid := range a.shards {
		a.unwatch(pid)
	}
	a.stream.end(fault.New(fault.Unavailable, "the worker's session has ended; join again"))
}
