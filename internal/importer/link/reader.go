package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// permits is how many messages a broker may send ahead.
	permits = 1000
	// heldEnds is how often Ends leaves the last entry unacked while the broker names a later one.
	// That may be a marker, which an older broker names too, and the cursor passes only after the ack.
	heldEnds = 15
)

var errMoved = cli.WithStatus(cli.Unavailable, errors.New("the broker has moved the reader past entries, as a TTL or a trim does"))

// An Entry is a message, a batch or a chunk, as it was stored.
type Entry struct {
	ID entry.ID
	// Data begins with its checksum's magic, and ends with Payload.
	Data, Payload []byte
	Metadata      *pb.Metadata
	// Left, unless it is empty, has the messages of a batch that count.
	Left entry.AckSet
}

// A Reader reads a topic through a cursor that ends with it, and moves no other.
//
// Pulsar moves that cursor too, when messages expire or a ledger is trimmed, and does not say so.
// A reader of the stored entries tells that from skipped markers by an entry that it leaves unacked.
type Reader struct {
	conn           *conn
	compacted      bool
	early          []frame // deliveries that came before an answer
	owed           int64   // permits
	previous, last entry.ID
	// held is the first entry that Next has returned and that is not acked, or entry.Earliest.
	held entry.ID
	// quiet counts the calls of Ends since the last entry.
	quiet int
}

// The types of subscription to which a broker sends all in order, and delayed messages at once.
const exclusive, failover = 0, 2

// subscription is a request for one. It creates no topic.
func (c *conn) subscription(topic, name string, kind int64, durable bool) fields {
	return fields{}.text(1, topic).text(2, name).number(3, kind).number(4, self).number(5, c.request()).
		text(6, "geminga-import").flag(8, durable).number(13, 1).flag(15, false)
}

// Read starts at the first entry that is not before from.
func Read(ctx context.Context, b Broker, topic string, from entry.ID, compacted bool) (*Reader, error) {
	c, err := dial(ctx, b)
	if err != nil {
		return nil, err
	}
	start := idFields(from)
	if from != entry.Earliest {
		// Older brokers start after an id that has no batch index.
		start = start.number(4, 0)
	}
	subscribe := func(kind int64) error {
		_, err := c.ask(typeSubscribe, c.subscription(topic, "geminga-import-"+rand.Text(), kind, false).message(9, start).flag(11, compacted), succeeded)
		return err
	}
	err = subscribe(exclusive)
	if _, limited := errors.AsType[*Limit](err); limited && cli.StatusOf(err) != cli.Unavailable {
		err = subscribe(failover)
	}
	if err != nil {
		c.close(err)
		return nil, err
	}
	return &Reader{conn: c, compacted: compacted, owed: permits, previous: entry.Earliest, last: entry.Earliest, held: entry.Earliest}, nil
}

// Only is Next for a new reader that wants no other entry, and is sent none.
func (r *Reader) Only(patience time.Duration) (Entry, error) {
	if err := r.conn.write(typeFlow, fields{}.number(1, self).number(2, 1), nil); err != nil {
		return Entry{}, err
	}
	r.owed = 0
	return r.Next(patience)
}

// Next returns the next entry, or [ErrQuiet] if none comes in time.
func (r *Reader) Next(patience time.Duration) (e Entry, err error) {
	if r.owed >= permits/2 {
		if err := r.ack(r.previous, r.last); err != nil {
			return e, err
		}
		if err := r.conn.write(typeFlow, fields{}.number(1, self).number(2, r.owed), nil); err != nil {
			return e, err
		}
		r.owed = 0
	}
	var f frame
	checked := r.compacted || r.held == entry.Earliest || len(r.early) > 0
	if len(r.early) > 0 {
		f, r.early = r.early[0], r.early[1:]
	} else if f, err = r.conn.await(patience, func(f frame) bool { return f.GetMessage() != nil }); err != nil {
		return e, err
	}
	e = Entry{ID: idOf(f.GetMessage().GetId()), Data: f.data, Left: f.GetMessage().GetAckSet(), Metadata: &pb.Metadata{}}
	if e.Payload, err = wire.Open(e.Data, e.Metadata); err != nil {
		return e, fmt.Errorf("entry %s: %w", e.ID, err)
	}
	if !checked && e.ID != (entry.ID{Ledger: r.last.Ledger, Entry: r.last.Entry + 1}) {
		if _, _, err := r.ends(); err != nil {
			return e, err
		}
	}
	if r.held == entry.Earliest {
		r.held = e.ID
	}
	r.owed += int64(max(e.Metadata.GetBatchSize(), 1))
	r.previous, r.last, r.quiet = r.last, e.ID, 0
	return e, nil
}

// ack moves the reader's own cursor, which a broker may count as a backlog.
func (r *Reader) ack(through, held entry.ID) error {
	if r.held = held; through == entry.Earliest {
		return nil
	}
	return r.conn.write(typeAck, fields{}.number(1, self).flag(2, true).message(3, idFields(through)), nil)
}

// Ends returns the last entry that the broker can deliver now, and the one up to
// which Next has returned all, or the broker has skipped them.
func (r *Reader) Ends() (last, passed entry.ID, err error) {
	last, passed, err = r.ends()
	if r.quiet++; err != nil || r.held == entry.Earliest || len(r.early) > 0 || last.Compare(r.last) > 0 && r.quiet <= heldEnds {
		return last, passed, err
	}
	if err := r.ack(r.last, entry.Earliest); err != nil {
		return last, passed, err
	}
	return r.ends()
}

// ends also checks that the broker has not moved the cursor, and so vouches for the early deliveries.
func (r *Reader) ends() (last, passed entry.ID, err error) {
	f, err := r.conn.ask(typeLastID, fields{}.number(1, self).number(2, r.conn.request()), func(f frame) bool {
		if f.GetMessage() != nil {
			r.early = append(r.early, f)
		}
		return f.GetLastIdResponse() != nil
	})
	if err != nil {
		return last, passed, err
	}
	last, passed = idOf(f.GetLastIdResponse().GetLast()), idOf(f.GetLastIdResponse().GetMarkDelete())
	if !r.compacted && r.held != entry.Earliest && passed.Compare(r.held) >= 0 {
		return last, passed, errMoved
	}
	if len(r.early) > 0 {
		passed = entry.Earliest
	}
	return last, passed, nil
}

// Close ends the reader and its cursor.
func (r *Reader) Close() { r.conn.leave(typeCloseConsumer) }
