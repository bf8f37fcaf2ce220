package kit

import "context"

// A heldMessage came while its actor was recovering.
type heldMessage struct {
	message any
	sender  PID
}

// Recover is Go for the work that an actor needs done before it can take
// messages. They are held, and received in order after then has run. An error
// crashes the actor.
func Recover[T any](h *Host, work func(context.Context) (T, error), then func(T)) {
	h.recovering = true
	Go(h, work, func(result T, err error) {
		if err != nil {
			panic(err)
		}
		then(result)
		held := h.held
		h.recovering, h.held = false, nil
		for _, m := range held {
			if !h.stopping {
				h.handOver(m.message, m.sender)
			}
		}
	})
}

// handOver gives the actor a message, or holds it.
func (h *Host) handOver(msg any, sender PID) {
	if h.recovering {
		h.held = append(h.held, heldMessage{msg, sender})
		return
	}
	h.sender = sender
	h.actor.Receive(msg)
	h.sender = PID{}
}
