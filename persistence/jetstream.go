package persistence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// An attempt is given up after attemptTime, and a second for each attemptRate bytes.
	attemptTime = 250 * time.Millisecond
	attemptRate = 4 << 20
	getTime     = 2 * time.Second

	// A keeper that lags by more than this drops records, and fetches them later.
	maxPendingRecords = 4096
	maxPendingBytes   = 32 << 20

	// codeWriteInFlight refuses an expected sequence while another write is under way.
	codeWriteInFlight jetstream.ErrorCode = 10164
)

// A JetStreamLog is a Chain in a JetStream stream. Any goroutine may use it.
//
// It has no consumers. The stream republishes each record that it has stored,
// and a keeper that misses one fetches it by its sequence.
type JetStreamLog struct {
	js   jetstream.JetStream
	name string
}

// NewJetStreamLog returns the log of the given name, which need not exist.
func NewJetStreamLog(js jetstream.JetStream, name string) *JetStreamLog {
	return &JetStreamLog{js: js, name: name}
}

// Name returns the name of the log's stream.
func (l *JetStreamLog) Name() string { return l.name }

func (l *JetStreamLog) subject(verb string) string { return l.name + "." + verb }

// A LogSpec says how to create a log.
type LogSpec struct {
	Replicas int
	// Tags, if any, are those that each server of the stream must have.
	Tags []string
	// Creator makes Create fail if the log exists under another.
	Creator string
}

// ErrLogExists means that another creator has made a log of that name.
var ErrLogExists = errors.New("the log exists")

// Create creates the log, unless it exists with the same Creator.
func (l *JetStreamLog) Create(ctx context.Context, spec LogSpec) error {
	cfg := jetstream.StreamConfig{
		Name: l.name, Description: spec.Creator, Subjects: []string{l.subject("write")},
		Replicas: spec.Replicas, Storage: jetstream.FileStorage, AllowDirect: true, DenyDelete: true,
		RePublish: &jetstream.RePublish{Source: l.subject("write"), Destination: l.subject("stored")},
	}
	if len(spec.Tags) > 0 {
		cfg.Placement = &jetstream.Placement{Tags: spec.Tags}
	}
	stream, err := l.js.CreateStream(ctx, cfg)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		stream, err = l.js.Stream(ctx, l.name)
	}
	if err == nil && stream.CachedInfo().Config.Description != spec.Creator {
		return ErrLogExists
	}
	return err
}

// Delete removes the log, if it exists.
func (l *JetStreamLog) Delete(ctx context.Context) error {
	if err := l.js.DeleteStream(ctx, l.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

// Append implements Chain.
func (l *JetStreamLog) Append(ctx context.Context, after uint64, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime+time.Duration(len(data))*time.Second/attemptRate)
	defer cancel()
	ack, err := l.js.Publish(ctx, l.subject("write"), data, jetstream.WithExpectLastSequence(after), jetstream.WithRetryAttempts(0))
	refusal, _ := errors.AsType[*jetstream.APIError](err)
	switch {
	case refusal != nil && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == codeWriteInFlight):
		return ErrRefused
	case err == nil && ack.Sequence != after+1:
		return fmt.Errorf("record %d was stored as %d", after+1, ack.Sequence)
	}
	return err
}

// Get implements Chain. Any replica of the stream answers, so it needs no leader.
func (l *JetStreamLog) Get(ctx context.Context, sequence uint64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, getTime)
	defer cancel()
	answer, err := l.js.Conn().RequestWithContext(ctx, "$JS.API.DIRECT.GET."+l.name, fmt.Appendf(nil, `{"seq":%d}`, sequence))
	switch {
	case err != nil:
		return nil, err
	case sequenceOf(answer) != sequence:
		return nil, ErrNoRecord
	}
	return answer.Data, nil
}

func sequenceOf(msg *nats.Msg) uint64 {
	sequence, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	return sequence
}

// Follow calls offer, on a goroutine of its own, with records as they are
// stored. It may miss any of them.
func (l *JetStreamLog) Follow(offer func(sequence uint64, data []byte)) (stop func(), err error) {
	sub, err := l.js.Conn().Subscribe(l.subject("stored"), func(msg *nats.Msg) { offer(sequenceOf(msg), msg.Data) })
	if err != nil {
		return nil, err
	}
	// It fails only on a connection that is closed, and so has no subscriptions.
	return func() { _ = sub.Unsubscribe() }, sub.SetPendingLimits(maxPendingRecords, maxPendingBytes)
}

// A LogState is what a log's leader says of it.
type LogState struct {
	Name         string
	First, Bytes uint64
	Replicas     int
	Leader       string
	// Servers hold the log. Current are those of them that have all of it.
	Servers, Current []string
}

// CurrentWithout counts the current servers but one.
func (s LogState) CurrentWithout(server string) int {
	if slices.Contains(s.Current, server) {
		return len(s.Current) - 1
	}
	return len(s.Current)
}

func stateOf(info *jetstream.StreamInfo) LogState {
	state := LogState{Name: info.Config.Name, First: info.State.FirstSeq, Bytes: info.State.Bytes, Replicas: info.Config.Replicas}
	if c := info.Cluster; c != nil {
		if state.Leader = c.Leader; c.Leader != "" {
			state.Servers, state.Current = []string{c.Leader}, []string{c.Leader}
		}
		for _, peer := range c.Replicas {
			if state.Servers = append(state.Servers, peer.Name); peer.Current && !peer.Offline {
				state.Current = append(state.Current, peer.Name)
			}
		}
	}
	return state
}

// LogStates describes every log that answers.
func LogStates(ctx context.Context, js jetstream.JetStream) (states []LogState, err error) {
	list := js.ListStreams(ctx)
	for info := range list.Info() {
		states = append(states, stateOf(info))
	}
	return states, list.Err()
}

// LogNames lists every log, whether it answers or not.
func LogNames(ctx context.Context, js jetstream.JetStream) (logs []string, err error) {
	list := js.StreamNames(ctx)
	for name := range list.Name() {
		logs = append(logs, name)
	}
	return logs, list.Err()
}

func (l *JetStreamLog) with(ctx context.Context, use func(context.Context, jetstream.Stream) error) (LogState, error) {
	ctx, cancel := context.WithTimeout(ctx, getTime)
	defer cancel()
	stream, err := l.js.Stream(ctx, l.name)
	if err != nil {
		return LogState{}, err
	}
	return stateOf(stream.CachedInfo()), use(ctx, stream)
}

// First implements Chain.
func (l *JetStreamLog) First(ctx context.Context) (uint64, error) {
	state, err := l.Trim(ctx, 0)
	return state.First, err
}

// Trim drops the records before a sequence, and returns the state before that.
func (l *JetStreamLog) Trim(ctx context.Context, before uint64) (LogState, error) {
	return l.with(ctx, func(ctx context.Context, stream jetstream.Stream) error {
		// JetStream takes a purge to 0 for one of everything.
		if before <= max(stream.CachedInfo().State.FirstSeq, 1) {
			return nil
		}
		return stream.Purge(ctx, jetstream.WithPurgeSequence(before))
	})
}

// Resize sets how many servers hold the log.
func (l *JetStreamLog) Resize(ctx context.Context, replicas int) error {
	_, err := l.with(ctx, func(ctx context.Context, stream jetstream.Stream) (err error) {
		if cfg := stream.CachedInfo().Config; cfg.Replicas != replicas {
			cfg.Replicas = replicas
			_, err = l.js.UpdateStream(ctx, cfg)
		}
		return err
	})
	return err
}

// Lead asks that the given server lead the log. A record in flight may be lost.
func (l *JetStreamLog) Lead(ctx context.Context, server string) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	_, err := l.js.Conn().RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN."+l.name,
		fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, server))
	return err
}
