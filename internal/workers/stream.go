package workers

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/work"
)

// farewellTime is how long a worker has to read why its stream ends.
const farewellTime = 10 * time.Second

// errOver ends a stream with nothing more to say.
var errOver = errors.New("the stream is over")

// A stream is the part of a worker's session that waits: for the socket, and for
// the catalog.
type stream struct {
	*Service
	conn    *work.Conn
	caller  auth.Caller
	actor   names.Keyed
	address string

	defined catalog.Keyed
	life    uint64 // the incarnation of the actor's first shard
	end     context.CancelCauseFunc
	// out holds frames of turns, which the window bounds, and a warning a minute. If it fills, the stream ends.
	out chan []byte
	// owed counts the turns that have no result, and so bounds what a worker can send.
	owed atomic.Int64
}

func (st *stream) serve() {
	var (
		ctx     context.Context
		helpers sync.WaitGroup
	)
	ctx, st.end = context.WithCancelCause(st.alive)
	context.AfterFunc(ctx, func() { time.AfterFunc(farewellTime, st.conn.Close) })
	stop := context.AfterFunc(st.alive, st.conn.Close)
	defer stop()
	if window, err := st.welcome(ctx); err != nil {
		st.end(err)
	} else {
		st.out = make(chan []byte, 2*window*st.defined.Shards)
		session := st.broker.System.Spawn(kit.Spec{
			Kind: "worker", Name: st.actor.String() + " " + st.address, Temporary: true,
			New: func() kit.Actor { return newSession(st, window) },
		}).PID()
		helpers.Go(func() { st.end(st.read(ctx, session)) })
		helpers.Go(func() { st.end(st.guard(ctx)) })
		st.write(ctx)
		st.broker.System.Send(session, leave{})
	}
	if cause, ok := errors.AsType[*fault.Error](context.Cause(ctx)); ok {
		_ = st.conn.Send(&work.FromNode{Refusal: refusalOf(cause)}) // The worker may be gone.
	}
	st.conn.Close()
	helpers.Wait()
}

// welcome returns how many turns of each shard the worker may hold.
func (st *stream) welcome(ctx context.Context) (window int, err error) {
	frame, err := st.receive()
	if err != nil {
		return 0, err
	}
	if err := st.declare(ctx, frame.Declaration); err != nil {
		return 0, fault.From(err)
	}
	window = int(cmp.Or(frame.Declaration.Window, work.DefaultWindow))
	welcome := &work.Welcome{Shards: uint32(st.defined.Shards), MaxMessageSize: st.maxMessage}
	for _, input := range st.defined.Inputs {
		if !policy.Deduplication.In(st.broker.Policies(input)) {
			welcome.Undeduplicated = append(welcome.Undeduplicated, input.String())
		}
	}
	return max(window/st.defined.Shards, 1), st.conn.Send(&work.FromNode{Welcome: welcome})
}

func (st *stream) receive() (*work.FromWorker, error) {
	frame := new(work.FromWorker)
	return frame, st.conn.Read(func(data []byte) error {
		if err := frame.UnmarshalVT(data); err != nil {
			return malformed("%v", err)
		}
		return nil
	})
}

func (st *stream) write(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case frame := <-st.out:
			if err := st.conn.Write(frame); err != nil {
				st.end(err)
			}
		}
	}
}

func (st *stream) read(ctx context.Context, session kit.PID) error {
	targets := newTargets(st)
	for draining := false; ; {
		frame, err := st.receive()
		if err != nil {
			return err
		}
		if st.owed.Add(-int64(len(frame.Results))) < 0 {
			return malformed("it has sent more results than it was given turns")
		}
		for _, s := range frame.Schemas {
			if err := targets.schemas.define(s); err != nil {
				return err
			}
		}
		byShard := make([][]*work.Result, st.defined.Shards)
		for _, r := range frame.Results {
			if int(r.Shard) >= len(byShard) {
				return malformed("a result names shard %d of %d", r.Shard, len(byShard))
			}
			byShard[r.Shard] = append(byShard[r.Shard], targets.vet(ctx, r))
		}
		for i, list := range byShard {
			if len(list) > 0 {
				st.broker.System.Send(session, results{i, list})
			}
		}
		if frame.Draining && !draining {
			draining = true
			st.broker.System.Send(session, drain{})
		}
	}
}
