package simulation

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	appendTime = 250 * time.Millisecond
	// replicaLag is how long after a record is stored a replica may lack it.
	replicaLag = 300 * time.Millisecond
)

var errNoLog = errors.New("no such log")

// A log is the fake of a JetStream stream, and the truth about its bundle.
type log struct {
	spec      persistence.LogSpec
	leader    string
	records   []record
	trimmed   uint64
	followers []*follower

	// What its records have said. Keepers are nil while they are the first ones.
	owner   string
	keepers []*records.Keeper
}

type record struct {
	data   []byte
	stored time.Time
}

type follower struct {
	life  *life
	offer func(uint64, []byte)
	queue queue
}

func (l *log) end() uint64 { return uint64(len(l.records)) }

// A remoteLog is a cluster.Log.
type remoteLog struct {
	bus  *bus
	name string
}

func (r remoteLog) Name() string { return r.name }

func use[T any](ctx context.Context, r remoteLog, serve func(*log) (T, error)) (T, error) {
	return request(ctx, r.bus, requests, requests, requestTime, func() (none T, _ error) {
		if l := r.bus.life.world.logs[r.name]; l != nil {
			return serve(l)
		}
		return none, errNoLog
	})
}

func (r remoteLog) change(ctx context.Context, serve func(logs map[string]*log) error) error {
	_, err := request(ctx, r.bus, requests, requests, requestTime, func() (bool, error) { return true, serve(r.bus.life.world.logs) })
	return err
}

func (r remoteLog) Create(ctx context.Context, spec persistence.LogSpec) error {
	return r.change(ctx, func(logs map[string]*log) error {
		if logs[r.name] == nil {
			logs[r.name] = &log{spec: spec}
		}
		if logs[r.name].spec.Creator != spec.Creator {
			return persistence.ErrLogExists
		}
		return nil
	})
}

func (r remoteLog) Delete(ctx context.Context) error {
	return r.change(ctx, func(logs map[string]*log) error {
		if logs[r.name] != nil {
			delete(logs, r.name)
			r.bus.life.world.happened(logDeleted)
		}
		return nil
	})
}

func (r remoteLog) Append(ctx context.Context, after uint64, data []byte) error {
	w, data := r.bus.life.world, slices.Clone(data)
	_, err := request(ctx, r.bus, appends, answers, appendTime, func() (bool, error) {
		l, header := w.logs[r.name], headerOf(data)
		switch {
		case l == nil:
			return false, errNoLog
		case after != l.end():
			if header.Claim == "" && l.owner != r.bus.server && l.owner != "" {
				w.happened(fenced)
			}
			return false, persistence.ErrRefused
		}
		l.records = append(l.records, record{data, time.Now()})
		r.note(l, header)
		for _, f := range l.followers {
			w.network.send(route{logHost, f.life.name}, republished, func() { f.queue.put(func() { f.offer(after+1, data) }) })
		}
		return true, nil
	})
	return err
}

// headerOf reads a record as docs/storage-format.md describes it.
func headerOf(data []byte) *records.LogRecord {
	var header records.LogRecord
	if err := header.UnmarshalVT(data[9:][:binary.BigEndian.Uint32(data[1:])]); err != nil {
		panic(err)
	}
	return &header
}

// note follows what a stored record says.
func (r remoteLog) note(l *log, header *records.LogRecord) {
	w, writer := r.bus.life.world, r.bus.life.name
	w.tell("log %s: record %d by %s, claim %q, heir %q, %d keepers, %d children",
		r.name, l.end(), writer, header.Claim, header.Heir, len(header.Keepers), len(header.Seal))
	switch {
	case header.Claim != "":
		if w.happened(claimed); l.owner != "" && l.owner != header.Claim {
			w.happened(takenOver)
		}
		l.owner = header.Claim
	case l.owner != r.bus.server:
		w.fail("node %s has written record %d of log %s, which it does not own", writer, l.end(), r.name)
	case header.Heir != "":
		l.owner = ""
		w.happened(handedOver)
	case len(header.Seal) > 0:
		l.owner = ""
		w.happened(sealed)
	case len(header.Keepers) > 0:
		if len(header.Keepers) < len(l.keepers) {
			w.happened(struckOff)
		} else if header.Keepers[len(header.Keepers)-1].Since == l.end() {
			w.happened(keeperAdded)
		}
		l.keepers = header.Keepers
	}
}

func (r remoteLog) Get(ctx context.Context, sequence uint64) ([]byte, error) {
	w := r.bus.life.world
	return use(ctx, r, func(l *log) ([]byte, error) {
		if sequence <= l.trimmed || sequence > l.end() {
			return nil, persistence.ErrNoRecord
		}
		found := l.records[sequence-1]
		if w.storm.raging && time.Since(found.stored) < replicaLag && oneIn(3) {
			w.happened(staleRead)
			return nil, persistence.ErrNoRecord
		}
		return found.data, nil
	})
}

func (r remoteLog) Follow(offer func(uint64, []byte)) (stop func(), err error) {
	l := r.bus.life.world.logs[r.name]
	if l == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithCancel(r.bus.open)
	f := &follower{r.bus.life, offer, r.bus.life.newQueue(ctx)}
	l.followers = append(l.followers, f)
	return func() {
		cancel()
		l.followers = slices.DeleteFunc(slices.Clone(l.followers), func(other *follower) bool { return other == f })
	}, nil
}

func (r remoteLog) First(ctx context.Context) (uint64, error) {
	state, err := r.Trim(ctx, 0)
	return state.First, err
}

func (r remoteLog) Trim(ctx context.Context, before uint64) (persistence.LogState, error) {
	return use(ctx, r, func(l *log) (persistence.LogState, error) {
		// The asker is always fit to lead, which has it ask to.
		servers := []string{r.bus.server}
		state := persistence.LogState{Name: r.name, First: l.trimmed + 1, Replicas: len(servers), Leader: l.leader, Servers: servers, Current: servers}
		for _, kept := range l.records[l.trimmed:] {
			state.Bytes += uint64(len(kept.data))
		}
		if before > state.First {
			l.trimmed = min(before-1, l.end())
			r.bus.life.world.tell("log %s: trimmed through %d", r.name, l.trimmed)
			r.bus.life.world.happened(logTrimmed)
		}
		return state, nil
	})
}

func (r remoteLog) Resize(ctx context.Context, _ int) error {
	_, err := use(ctx, r, func(*log) (bool, error) { return true, nil })
	return err
}

func (r remoteLog) Lead(ctx context.Context, server string) error {
	ctx, cancel := context.WithTimeout(ctx, appendTime)
	defer cancel()
	_, err := use(ctx, r, func(l *log) (bool, error) {
		l.leader = server
		return true, nil
	})
	return err
}
