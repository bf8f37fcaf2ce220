package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// maxHold is the longest that a cut keeps a node from confirming writes.
	maxHold = 2 * time.Second
	// holderPatience is how long an image is kept that no one reads.
	holderPatience = 3 * time.Minute
)

type (
	// openCut asks a node for a holder, and is answered with active.
	openCut struct{}
	// hold shuts the node's gate and takes an image. held says what the node owned.
	hold struct{}
	held struct{ Bundles []names.Bundle }
	// release opens the gate. It is answered with kit.Done once the logs have
	// shown that no other node has owned these bundles since the hold.
	release struct{ Bundles []names.Bundle }
	// cutPage answers nextPage.
	cutPage struct {
		Page persistence.Page
		More bool
	}
	// endCut is not answered.
	endCut struct{}
)

// A gate, while it is shut, keeps a node's bundles from hearing that their frames
// have landed. They so confirm nothing.
type gate struct{ shut atomic.Pointer[chan struct{}] }

// close reports whether the gate was open. If so, the caller must open it again.
func (g *gate) close() bool { return g.shut.CompareAndSwap(nil, new(make(chan struct{}))) }

func (g *gate) open() { close(*g.shut.Swap(nil)) }

// A gated log is one behind a gate. A frame that finds the gate open is in the
// store already, and so in the image of whoever shuts it next.
type gated struct {
	persistence.Log
	gate *gate
}

// Append implements persistence.Log.
func (l gated) Append(frame persistence.Frame, done func(error)) {
	l.Log.Append(frame, func(err error) {
		if opened := l.gate.shut.Load(); opened != nil {
			<-*opened
		}
		done(err)
	})
}

// A holder is one node's part in one cut. Whenever it is not asked in time it
// stops, which opens the gate and voids the cut.
type holder struct {
	member  *Member // nil on a single node, whose holder starts with its image
	image   *persistence.Image
	host    *kit.Host
	expiry  *kit.Alarm
	holding bool
	tenures map[names.Bundle]*tenure
}

func holderSpec(h holder) kit.Spec {
	return kit.Spec{Kind: "backup", Name: randomID(), Temporary: true, New: func() kit.Actor { return &h }}
}

func (a *holder) Start(h *kit.Host) {
	a.host, a.expiry = h, h.NewAlarm(h.Stop)
	a.expireIn(holderPatience)
}

func (a *holder) expireIn(d time.Duration) {
	a.expiry.Clear()
	a.expiry.Set(time.Now().Add(d))
}

func (a *holder) Receive(msg any) {
	switch msg := msg.(type) {
	case hold:
		a.host.Reply(a.hold())
	case release:
		a.release(msg.Bundles)
	case nextPage:
		a.expireIn(holderPatience)
		a.answer(func(context.Context) (any, error) {
			page, more, err := a.image.NextPage()
			return cutPage{page, more}, err
		})
	case endCut:
		a.host.Stop()
	}
}

func (a *holder) hold() any {
	a.host.Log().Debug("hold asked for")
	if a.holding = a.member.gate.close(); !a.holding {
		return fault.New(fault.Unavailable, "another backup is beginning")
	}
	a.expireIn(maxHold)
	// Tenures come before the image, which then has all of their bundles' past.
	var answer held
	a.tenures = map[names.Bundle]*tenure{}
	for _, k := range a.member.allKeepers() {
		k.shared.Lock()
		if t := k.shared.tenure; t != nil && k.bundle != catalog.Bundle {
			a.tenures[k.bundle], answer.Bundles = t, append(answer.Bundles, k.bundle)
		}
		k.shared.Unlock()
	}
	a.image = a.member.cfg.Store.Image()
	return answer
}

func (a *holder) release(bundles []names.Bundle) {
	a.letGo()
	a.expireIn(holderPatience)
	a.image.Narrow(bundles)
	a.answer(func(ctx context.Context) (any, error) {
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		var logs []persistence.Log
		for _, b := range bundles {
			t := a.tenures[b]
			defer context.AfterFunc(t.alive, func() { fail(errors.New("a bundle has changed owners")) })()
			logs = append(logs, t)
		}
		return kit.Done{}, persistence.Probe(ctx, logs)
	})
}

// answer replies with the result of work, which may wait.
func (a *holder) answer(work func(context.Context) (any, error)) {
	asker := a.host.Sender()
	kit.Go(a.host, work, func(answer any, err error) {
		if err != nil {
			answer = fault.From(err)
		}
		a.host.Send(asker, answer)
	})
}

func (a *holder) letGo() {
	if a.holding {
		a.holding = false
		a.member.gate.open()
	}
}

func (a *holder) Stop() {
	if a.letGo(); a.image != nil {
		a.image.Close()
	}
}
