package actors

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/work"
)

// rejoin paces a worker that has lost its node.
var rejoin = Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}

// turnsPerHandler is how many turns a worker holds for each handler that may
// run, so that quick handlers do not wait for the network.
const turnsPerHandler = 16

// serve is a keyed actor's worker, in a user's process or in a node. It returns
// once ctx has ended and it has drained, or if the node refuses it for good.
func serve(ctx context.Context, d *definition, s settings, node work.Node) error {
	r, err := newRunner(d, s, node.Schema)
	if err != nil {
		return err
	}
	defer r.close()
	p := newPlayer(r, time.Now)
	window := min(min(d.concurrency, work.MaxWindow)*turnsPerHandler, work.MaxWindow)
	declaration := &work.Declaration{Actor: d.name, Shards: uint32(d.shards), Window: uint32(window)}
	for _, in := range d.inputs {
		declaration.Inputs = append(declaration.Inputs, &work.Input{Topic: in.topic, Latest: d.fromLatest})
	}
	warned := false
	for failures := 1; ; failures++ {
		joining, cancel := context.WithTimeout(ctx, nodeTimeout)
		stream, err := node.Join(joining, declaration)
		cancel()
		if err == nil {
			if inputs := stream.Welcome.Undeduplicated; len(inputs) > 0 && !warned {
				warned = true
				r.log.Warn("deduplication is off, so a message that its producer resends takes effect twice",
					"inputs", inputs, "remedy", "geminga admin namespaces set-deduplication NAMESPACE --enable")
			}
			stream.Warn = func(cause string) { r.log.Error("the node cannot commit a turn, and its key waits", "error", cause) }
			began := time.Now()
			if err = p.serveStream(ctx, stream, window); time.Since(began) > rejoin.Max {
				failures = 1
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		if refusal, ok := errors.AsType[*work.Refusal](err); ok && !refusal.Passing {
			return err
		}
		r.log.Warn("the worker has no node, and will try again", "error", err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rejoin.pause(failures)):
		}
	}
}

// serveStream returns why the stream ended, once no handler is running.
func (p *player) serveStream(ctx context.Context, stream *work.Stream, window int) error {
	// Handlers outlive ctx, so that they can drain, but not the stream: their keys
	// go to other workers then.
	live, abandon := context.WithCancel(context.WithoutCancel(ctx))
	turns, results := make(chan *work.Turn, window), make(chan *work.Result, window)
	var handlers, others sync.WaitGroup
	for range min(p.concurrency, window) {
		handlers.Go(func() {
			for turn := range turns {
				if live.Err() != nil {
					continue
				}
				if result := p.play(live, turn, stream.Welcome.MaxMessageSize, ctx.Done()); live.Err() == nil {
					results <- result
				}
			}
		})
	}
	others.Go(func() { sendResults(stream, results) })
	others.Go(func() {
		select {
		case <-live.Done():
			return
		case <-ctx.Done():
		}
		if stream.Drain() == nil {
			select {
			case <-live.Done():
			case <-time.After(min(p.timeout, math.MaxInt64-nodeTimeout) + nodeTimeout):
			}
		}
		stream.Close()
	})

	var err error
	for err == nil {
		var received []*work.Turn
		received, err = stream.Receive()
		for _, turn := range received {
			turns <- turn
		}
	}
	abandon()
	stream.Close()
	close(turns)
	handlers.Wait()
	close(results)
	others.Wait()
	return err
}

// sendResults sends together whatever has gathered during the last send.
func sendResults(stream *work.Stream, results <-chan *work.Result) {
	defined := map[uint32]bool{}
	for first := range results {
		batch := []*work.Result{first}
		for range len(results) {
			batch = append(batch, <-results)
		}
		if defineSchemas(stream, batch, defined) != nil || stream.Send(batch...) != nil {
			stream.Close() // Receive reports it.
		}
	}
}

// defineSchemas sends those that the emits name, and that are not yet defined.
func defineSchemas(stream *work.Stream, results []*work.Result, defined map[uint32]bool) error {
	for _, result := range results {
		for _, emit := range result.Emits {
			if emit.Schema == 0 || defined[emit.Schema] {
				continue
			}
			defined[emit.Schema] = true
			schema, _ := schemas.Load(emit.Schema)
			if err := stream.Define(schema.(*work.Schema)); err != nil {
				return err
			}
		}
	}
	return nil
}
