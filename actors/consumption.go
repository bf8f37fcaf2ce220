package actors

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/asynkron/protoactor-go/actor"
)

// A job is a message that a plain consumer has taken and not yet acked.
type job struct {
	received pulsar.ConsumerMessage
	topic    string
	handler  Handler
	// entry begins the idempotency keys of a batch's messages.
	entry string
	// attempts counts the handler's runs. Once cause is set there are no more,
	// and burials counts the tries to send the dead letter.
	attempts, burials int
	cause             string

	// The rest is for lanes.
	key     string
	size    int
	arrival uint64
	next    *job
}

// A consumption is one run of a plain consumer: intakes add jobs to lanes, and
// worker actors take them. Workers share the lanes under a lock, because asking
// an actor for each job would cost more than the client's whole receive path.
type consumption struct {
	*runner
	system *System
	// base is the handlers' context, which a drain leaves alone.
	base context.Context
	// fail drains the run, which then returns that error.
	fail context.CancelCauseFunc

	mu    sync.Mutex
	room  sync.Cond // the lanes are no longer full, or the drain has begun
	lanes lanes
	held  int
	// idle has those of workers that wait to be woken. One is woken at a time,
	// and wakes the next if work is left, so quick handlers keep few busy.
	workers, idle []*actor.PID
	waking        bool
	busy          sync.WaitGroup
	pauses        map[*lane]*time.Timer
	draining      bool
	// streak counts the quick attempts since the last that was not. Once it is
	// long, a worker that is awake gets help only from relief.
	streak int
	latest *actor.PID  // the worker that settled last, if it is still awake
	relief *time.Timer // nil unless it is set
}

func (c *consumer) run(ctx context.Context, s *System) error {
	if len(s.adminURLs) == 0 && slices.ContainsFunc(c.d.inputs, func(in input) bool { return in.codec.avro != nil }) {
		return errNoAdminURL
	}
	r, err := newRunner(c.d, s.settings, s.nodes.Schema)
	if err != nil {
		return err
	}
	defer r.close()
	run := &consumption{
		runner: r, system: s, base: context.WithoutCancel(ctx),
		lanes: newLanes(r.maxPending), pauses: map[*lane]*time.Timer{},
	}
	run.room.L = &run.mu

	asked := ctx
	ctx, run.fail = context.WithCancelCause(ctx)
	defer run.fail(nil)
	var intakes []*intake
	for i := range r.inputs {
		in, err := run.subscribe(ctx, i)
		if err != nil {
			run.fail(err)
			break
		}
		defer in.consumer.Close() // This sends the acks that the client has grouped.
		intakes = append(intakes, in)
	}
	var pumps sync.WaitGroup
	for _, in := range intakes {
		pumps.Go(func() { in.pump(ctx) })
	}
	<-ctx.Done()
	run.drain()
	pumps.Wait()
	if asked.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// add waits for room for each job in turn. It reports false once the drain has begun.
func (c *consumption) add(jobs []job) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(jobs) > 0 {
		for c.lanes.full() && !c.draining {
			c.room.Wait()
		}
		if c.draining {
			return false
		}
		n := 0
		for ; n < len(jobs) && !c.lanes.full(); n++ {
			c.lanes.add(&jobs[n])
		}
		jobs, c.held = jobs[n:], c.held+n
		c.metrics.pending.Add(float64(n))
		c.wakeWorker()
	}
	return true
}

// perform returns no pause if the job is finished, and otherwise when to go on with it.
func (c *consumption) perform(j *job) (pause time.Duration, quick bool) {
	if j.burials == 0 {
		j.attempts++
		v := c.attempt(c.base, j.handler, c.message(j))
		if v.pause > 0 {
			return v.pause, false
		}
		if v.err == nil {
			c.ack(j.received)
			return 0, v.took < quickAttempt
		}
		j.cause = causeOf(v.err)
	}
	j.burials++
	ctx, cancel := context.WithTimeout(c.base, burialTimeout)
	defer cancel()
	if err := c.bury(ctx, j); err != nil {
		c.log.Error("a dead letter was not stored; its key waits until it is", "key", j.key, "error", err)
		return c.backoff.pause(j.burials), false
	}
	c.ack(j.received)
	return 0, false
}

// burialTimeout is the client's own limit for a send.
const burialTimeout = 30 * time.Second

func (c *consumption) ack(m pulsar.ConsumerMessage) {
	if err := m.AckID(m.ID()); err != nil {
		c.log.Warn("an ack failed, so its message will come again", "topic", m.Topic(), "error", err)
	}
}

// settle needs the lock.
func (c *consumption) settle(l *lane, pause time.Duration) {
	if pause == 0 {
		c.lanes.finish(l)
		c.held--
		c.metrics.pending.Dec()
	} else if !c.draining {
		c.lanes.park(l)
		c.pauses[l] = time.AfterFunc(pause, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.pauses, l)
			c.lanes.resume(l)
			c.wakeWorker()
		})
	}
	// While there is work for every worker, intakes sleep until much has room.
	if !c.lanes.full() && (c.lanes.waiting() < c.concurrency || c.lanes.active <= c.maxPending/2) {
		c.room.Broadcast()
	}
}

func (c *consumption) drain() {
	c.mu.Lock()
	c.draining = true
	for _, timer := range c.pauses {
		timer.Stop()
	}
	c.room.Broadcast()
	c.mu.Unlock()
	c.busy.Wait()
	for _, worker := range c.workers {
		c.actors.Root.Stop(worker)
	}
	c.metrics.pending.Sub(float64(c.held))
}

// message returns a copy, since the next attempt and the dead letter must not
// see what a handler or a middleware has changed.
func (c *consumption) message(j *job) Message[[]byte] {
	m := j.received.Message
	key := strconv.AppendInt(append(make([]byte, 0, 96), j.entry...), int64(max(m.ID().BatchIdx(), 0)), 10)
	return Message[[]byte]{
		Value: bytes.Clone(m.Payload()), Key: m.Key(), Properties: maps.Clone(m.Properties()), EventTime: timeOf(m.EventTime().UnixMilli()),
		Topic: j.topic, PublishTime: m.PublishTime(), Attempt: j.attempts, IdempotencyKey: string(key),
		schemaVersion: m.SchemaVersion(),
	}
}
