package workload

import (
	"context"
	"encoding/json"
	"hash/crc32"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/faults/history"
)

const statements = "statements"

// A statement is a key's state after a message.
type statement struct {
	After history.Message
	State history.State
}

var accounts = actors.Keyed[history.State]("accounts", actors.Shards(2), actors.On(deposits, deposit))

func deposit(_ context.Context, t *actors.Turn[history.State], m actors.Message[[]byte]) error {
	t.State = t.State.After(crc32.ChecksumIEEE(m.Value))
	return t.Emit(statements, m.Key, statement{nameOf(m.Value), t.State})
}

func (w *Workload) startActor() error {
	r, err := w.newReader(statements, audit)
	if err != nil {
		return err
	}
	w.readers.Go(r.readStatements)
	go func() {
		if err := w.system.Run(w.closed, accounts); err != nil {
			w.failed(deposits, history.Message{}, 0, err)
		}
	}()
	return nil
}

func (r *reader) readStatements() {
	for len(r.ended) < keys {
		msg, err := r.Receive(r.w.readers.ctx)
		if err != nil {
			return
		}
		var s statement
		_ = json.Unmarshal(msg.Payload(), &s) // The checker objects to an empty one.
		r.w.History.Record(history.Event{Kind: history.Emitted, Topic: deposits, Key: msg.Key(), ID: idOf(msg.ID()), State: s.State})
		r.noteEnd(msg.Key(), s.After)
		_ = r.AckCumulative(msg) // The next covers one that is lost.
	}
}

func (w *Workload) queryStates(ctx context.Context) error {
	for i := range keys {
		state, _, err := accounts.Get(ctx, w.system, keyName(i))
		if err != nil {
			return err
		}
		w.History.Record(history.Event{Kind: history.Queried, Topic: deposits, Key: keyName(i), State: state})
	}
	return nil
}
