package kit

import (
	"context"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/geminga-mq/geminga/internal/fault"
)

// Done is the answer to a request that has no other result.
type Done struct{}

// Ask sends msg and waits for an answer of type R or a *fault.Error. If the
// actor ends first, the error is fault.Unavailable, and the request may or may
// not have taken effect. Actors call Ask only through Go.
func Ask[R any](ctx context.Context, s *System, to PID, msg any) (R, error) {
	var none R
	if to.IsZero() {
		return none, gone()
	}
	// Unlike a Proto.Actor future, this ends with its context and its target.
	processes := s.actors.ProcessRegistry
	answers := make(asker, 1)
	self, _ := processes.Add(answers, "ask"+processes.NextId())
	defer processes.Remove(self)

	pid := to.proto()
	target, _ := processes.Get(pid)
	target.SendSystemMessage(pid, &actor.Watch{Watcher: self})
	defer target.SendSystemMessage(pid, &actor.Unwatch{Watcher: self})
	target.SendUserMessage(pid, &actor.MessageEnvelope{Message: msg, Sender: self})

	select {
	case <-ctx.Done():
		return none, fault.New(fault.Unavailable, "no answer in time (%v); try again", context.Cause(ctx))
	case answer := <-answers:
		switch answer := answer.(type) {
		case *fault.Error:
			return none, answer
		case *actor.Terminated:
			return none, gone()
		case R:
			return answer, nil
		}
		return none, fmt.Errorf("%T was answered with %T in place of %T", msg, answer, none)
	}
}

func gone() error {
	return fault.New(fault.Unavailable, "the actor that serves this request is not running; try again")
}

// An asker is a Proto.Actor process that keeps the first message it gets.
type asker chan any

func (a asker) SendUserMessage(_ *actor.PID, msg any) {
	select {
	case a <- actor.UnwrapEnvelopeMessage(msg):
	default:
	}
}

func (a asker) SendSystemMessage(pid *actor.PID, msg any) { a.SendUserMessage(pid, msg) }

func (asker) Stop(*actor.PID) {}
