package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

// retryPause separates two attempts to give a topic an outcome.
const retryPause = time.Second

// Config says which coordinator to run.
type Config struct {
	Ref     names.Ref
	Journal *persistence.Journal
	// Bundle is told when the coordinator is topics.Resting.
	Bundle      kit.PID
	IdleTimeout time.Duration
	// Floor is a number that new transactions' must be above.
	Floor uint64
	// Tell sends a request to one life of a topic, and waits a while for kit.Done.
	// The error is fault.NotFound only if that life is over.
	Tell func(ctx context.Context, incarnation uint64, request any) error
}

// New returns a coordinator actor.
func New(cfg Config) kit.Actor { return &coordinator{cfg: cfg} }

type coordinator struct {
	cfg    Config
	host   *kit.Host
	log    *slog.Logger
	core   *core // nil until recovered
	writer *persistence.Writer
	settle func()
	alarm  *kit.Alarm
}

func (a *coordinator) Start(h *kit.Host) {
	a.host, a.log, a.settle = h, h.Log(), h.Coalesce(a.flush)
	a.alarm = h.NewAlarm(a.settle)
	a.writer = a.cfg.Journal.Open(persistence.Stream{Topic: a.cfg.Ref.Key})
	kit.Recover(h, func(ctx context.Context) (*state, error) {
		history, err := a.writer.Replay(ctx, h)
		if err != nil {
			return nil, err
		}
		return replay(history)
	}, func(s *state) {
		if s.last < a.cfg.Floor {
			s.apply(forgotten(a.cfg.Floor))
		}
		a.core = newCore(a.cfg.Ref, a.cfg.Bundle, a.cfg.IdleTimeout, s, time.Now())
		a.settle()
	})
}

func (a *coordinator) Stop() {
	if a.writer != nil {
		a.writer.Close()
	}
}

func (a *coordinator) Receive(msg any) { a.handle(msg, a.host.Sender()) }

func (a *coordinator) handle(msg any, sender kit.PID) {
	a.core.handle(msg, sender, time.Now())
	a.settle()
}

// flush commits all that has come since the last flush as one write.
func (a *coordinator) flush() {
	a.core.tick(time.Now())
	a.perform()
	if w, stored := a.core.seal(); w != nil {
		a.writer.Commit(stored, func() {
			a.core.landed(w, time.Now())
			a.perform()
			a.settle()
		})
		a.writer.Compact(a.core.snapshot)
	}
	if at := a.core.wakeAt(); !at.IsZero() {
		a.alarm.Set(at)
	}
}

func (a *coordinator) perform() {
	for _, e := range a.core.takeEffects() {
		switch e := e.(type) {
		case send:
			a.host.Send(e.To, e.Message)
		case enlist:
			a.enlist(e)
		case conclude:
			a.conclude(e)
		case step:
			a.log.Debug(e.text, "txn", e.txn)
		case halt:
			a.host.Stop()
		}
	}
}

func (a *coordinator) enlist(e enlist) {
	kit.Go(a.host, func(ctx context.Context) (enlisted, error) {
		return enlisted{enlist: e}, a.cfg.Tell(ctx, e.topic, e.request)
	}, func(result enlisted, err error) {
		if err != nil {
			result.err = fault.From(err)
		}
		a.handle(result, kit.PID{})
	})
}

func (a *coordinator) conclude(e conclude) {
	kit.Go(a.host, func(ctx context.Context) (concluded, error) {
		for warned := false; ; warned = true {
			err := a.cfg.Tell(ctx, e.topic, e.request)
			if err == nil || errors.Is(err, fault.NotFound) {
				return concluded(e), nil
			}
			if !sleep.For(ctx, retryPause) {
				return concluded{}, ctx.Err()
			}
			if !warned {
				a.log.Warn("a topic has not taken a transaction's outcome; the coordinator keeps trying", "txn", e.request.Txn, "cause", err)
			}
		}
	}, func(result concluded, err error) {
		if err == nil { // Otherwise the actor is stopping.
			a.handle(result, kit.PID{})
		}
	})
}
