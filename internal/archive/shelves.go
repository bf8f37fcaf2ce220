package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// askTime bounds the wait for a shelf's leader, and moveTime that for an object.
	askTime  = 3 * time.Second
	moveTime = 15 * time.Second
	// A replica that lacks an object which its leader has is asked so many times.
	maxGets  = 5
	getPause = 200 * time.Millisecond
)

// A Cluster is what an archive of that kind needs of the node's.
type Cluster interface {
	// Shelves returns JetStream, and what the names of the archive's streams begin with.
	Shelves() (js jetstream.JetStream, prefix string)
	// PlaceShelf says how a new stream is to be replicated.
	PlaceShelf() (replicas int, tags []string)
	// Servers returns the names of the nodes that take data, by those of their NATS servers.
	Servers() map[string]string
	// NodeOf returns the node whose NATS server has the given name, and whether it is down.
	NodeOf(server string) (name string, down bool)
	// DiskRefusal returns why the cluster's disks take no more, or nil.
	DiskRefusal() error
}

// shelves are a store on the cluster's own nodes. A shelf is a replicated stream,
// and an object is one message on one of them, under a subject made of its name.
//
// JetStream's own object store cuts an object into messages, and a writer that
// dies leaves some that no listing shows. One message is there whole or not at all.
//
// Nothing records which shelf has an object: a reader asks all at once.
type shelves struct {
	cluster Cluster
	js      jetstream.JetStream
	prefix  string
	known   atomic.Pointer[[]string]
	plan    plan
}

func newShelves(cluster Cluster) *shelves {
	js, prefix := cluster.Shelves()
	s := &shelves{cluster: cluster, js: js, prefix: prefix}
	s.known.Store(new([]string))
	return s
}

func subject(shelf, name string) string { return shelf + "." + strings.ReplaceAll(name, "/", ".") }

// names lists all shelves.
func (s *shelves) names(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	var all []string
	streams := s.js.StreamNames(ctx)
	for name := range streams.Name() {
		if strings.HasPrefix(name, s.prefix) {
			all = append(all, name)
		}
	}
	if err := streams.Err(); err != nil {
		return nil, fmt.Errorf("list the shelves: %w", err)
	}
	s.known.Store(&all)
	return all, nil
}

func (s *shelves) put(ctx context.Context, name string, object []byte) error {
	if err := s.cluster.DiskRefusal(); err != nil {
		return err
	}
	shelf, err := s.choose(ctx, name, int64(len(object)))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, moveTime)
	defer cancel()
	if _, err = s.js.Publish(ctx, subject(shelf, name), object, jetstream.WithRetryAttempts(0)); err != nil {
		s.plan.outdate()
	}
	return err
}

func (s *shelves) get(ctx context.Context, name string) ([]byte, error) {
	candidates := *s.known.Load()
	for attempt := range maxGets {
		if object, found := s.fromAny(ctx, candidates, name); found {
			return object, nil
		}
		// A replica may be behind, so only the leaders can say that an object is missing.
		held, err := s.find(ctx, name)
		if candidates = slices.Collect(maps.Keys(held)); len(candidates) == 0 {
			if err == nil {
				err = errMissing
			}
			return nil, err
		}
		if !sleep.For(ctx, time.Duration(attempt)*getPause) {
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("shelf %s has it, and does not give it", candidates[0])
}

// fromAny asks a replica of each shelf, which needs no leader.
func (s *shelves) fromAny(ctx context.Context, shelves []string, name string) (object []byte, found bool) {
	ctx, cancel := context.WithTimeout(ctx, moveTime)
	defer cancel()
	answers := make(chan *nats.Msg, len(shelves))
	for _, shelf := range shelves {
		go func() {
			// A shelf that fails is one that does not have it, until its leader is asked.
			answer, _ := s.js.Conn().RequestWithContext(ctx, "$JS.API.DIRECT.GET."+shelf+"."+subject(shelf, name), nil)
			answers <- answer
		}()
	}
	for range shelves {
		if answer := <-answers; answer != nil && answer.Header.Get(jetstream.SequenceHeader) != "" {
			return answer.Data, true
		}
	}
	return nil, false
}

// find asks each shelf's leader for the names that match a pattern. It returns
// those that it has got even if a shelf fails.
func (s *shelves) find(ctx context.Context, pattern string) (map[string][]string, error) {
	all, err := s.names(ctx)
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
		found  = map[string][]string{}
	)
	for _, shelf := range all {
		asking.Go(func() {
			info, failure := s.describe(ctx, shelf, jetstream.WithSubjectFilter(subject(shelf, pattern)))
			mu.Lock()
			defer mu.Unlock()
			if failure != nil {
				err = failure
				return
			}
			for stored := range info.State.Subjects {
				found[shelf] = append(found[shelf], strings.ReplaceAll(strings.TrimPrefix(stored, shelf+"."), ".", "/"))
			}
		})
	}
	asking.Wait()
	return found, err
}

// describe returns what a shelf's leader says of it.
func (s *shelves) describe(ctx context.Context, shelf string, more ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	soon, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	stream, err := s.js.Stream(soon, shelf)
	if err == nil {
		if info = stream.CachedInfo(); len(more) > 0 && info.State.Msgs > 0 {
			ctx, cancel := context.WithTimeout(ctx, moveTime)
			defer cancel()
			info, err = stream.Info(ctx, more...)
		}
	}
	if err == nil && info.Cluster != nil && info.Cluster.Leader == "" {
		err = errors.New("it has no leader")
	}
	if err != nil {
		return nil, fmt.Errorf("shelf %s: %w", shelf, err)
	}
	return info, nil
}

func (s *shelves) remove(ctx context.Context, name string) error {
	found, err := s.find(ctx, name)
	for shelf := range found {
		stream, failure := s.js.Stream(ctx, shelf)
		if failure == nil {
			failure = stream.Purge(ctx, jetstream.WithPurgeSubject(subject(shelf, name)))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (s *shelves) list(ctx context.Context, folder string, visit func(name string) error) error {
	found, err := s.find(ctx, folder+"/>")
	for _, names := range found {
		slices.Sort(names)
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
	return err
}
