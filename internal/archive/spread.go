package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A cluster has shelvesPerNode for each node, so that some mix of them is even.
	// It gets up to twice as many while a node is on none, and maxShelves in all.
	shelvesPerNode = 2
	maxShelves     = 64
	// surveyLife is how long the shelves are taken to be as they were.
	surveyLife = 5 * time.Second
	// maxTallies is for how many topics a node remembers where it has put objects.
	maxTallies = 10_000
)

// A shelf is one as its leader describes it.
type shelf struct {
	name           string
	servers        []string
	whole          bool // all its servers are up
	objects, bytes int64
}

func shelfOf(info *jetstream.StreamInfo) shelf {
	s := shelf{name: info.Config.Name, whole: true, objects: int64(info.State.Msgs), bytes: int64(info.State.Bytes)}
	if c := info.Cluster; c != nil {
		s.servers = []string{c.Leader}
		for _, peer := range c.Replicas {
			s.servers, s.whole = append(s.servers, peer.Name), s.whole && !peer.Offline
		}
	}
	return s
}

// A tally counts the bytes of one topic that each server has been given.
type tally map[string]int64

// place picks the shelf whose servers have had least, and counts an object there.
// Shelves that lack a server come last, and of equals the first is taken.
func (t tally) place(shelves []shelf, size int64) shelf {
	load := func(s shelf) (sum int64) {
		for _, server := range s.servers {
			sum += t[server]
		}
		return sum
	}
	lacking := func(s shelf) int {
		if s.whole {
			return 0
		}
		return 1
	}
	best := slices.MinFunc(shelves, func(a, b shelf) int { return cmp.Or(lacking(a)-lacking(b), cmp.Compare(load(a), load(b))) })
	for _, server := range best.servers {
		t[server] += size
	}
	return best
}

// A plan is what a node knows when it chooses a shelf.
type plan struct {
	mu       sync.Mutex
	shelves  []shelf // those that have a leader
	nodes    int
	surveyed time.Time
	tallies  map[string]tally // by folder
}

func (p *plan) outdate() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.surveyed = time.Time{}
}

func (s *shelves) choose(ctx context.Context, name string, size int64) (string, error) {
	p := &s.plan
	p.mu.Lock()
	defer p.mu.Unlock()
	if nodes := s.cluster.Servers(); time.Since(p.surveyed) > surveyLife || len(nodes) != p.nodes {
		shelves, err := s.furnish(ctx, nodes)
		if len(shelves) == 0 {
			return "", cmp.Or(err, errors.New("there is no shelf"))
		}
		// New shelves start a new count, or their nodes would get all until they had caught up.
		if len(shelves) > len(p.shelves) {
			p.tallies = nil
		}
		p.shelves, p.nodes, p.surveyed = shelves, len(nodes), time.Now()
	}
	if p.tallies == nil || len(p.tallies) > maxTallies {
		p.tallies = map[string]tally{}
	}
	folder := path.Dir(name)
	if p.tallies[folder] == nil {
		p.tallies[folder] = tally{}
	}
	// Or the first object of every topic would go to the same shelf.
	rand.Shuffle(len(p.shelves), func(i, j int) { p.shelves[i], p.shelves[j] = p.shelves[j], p.shelves[i] })
	return p.tallies[folder].place(p.shelves, size).name, nil
}

// survey describes the shelves that answer, and counts all.
func (s *shelves) survey(ctx context.Context) (answering []shelf, count int, err error) {
	names, err := s.names(ctx)
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	for _, name := range names {
		asking.Go(func() {
			info, failure := s.describe(ctx, name)
			mu.Lock()
			defer mu.Unlock()
			if err = cmp.Or(err, failure); failure == nil {
				answering = append(answering, shelfOf(info))
			}
		})
	}
	asking.Wait()
	return answering, len(names), err
}

// furnish is survey, after creating the shelves that are wanted. JetStream puts
// each on the servers that have the fewest streams, and so on a new node.
func (s *shelves) furnish(ctx context.Context, nodes map[string]string) ([]shelf, error) {
	shelves, count, err := s.survey(ctx)
	for ; err == nil && wanted(shelves, nodes); count++ {
		var added shelf
		if added, err = s.create(ctx, fmt.Sprint(s.prefix, count)); err == nil {
			shelves = append(shelves, added)
		}
	}
	return shelves, err
}

// wanted reports whether there should be one more shelf.
func wanted(shelves []shelf, nodes map[string]string) bool {
	bare := maps.Clone(nodes)
	for _, s := range shelves {
		for _, server := range s.servers {
			delete(bare, server)
		}
	}
	// No node is on a shelf if the NATS servers are not the nodes' own.
	least, anyBare := shelvesPerNode*len(nodes), len(bare) > 0 && len(bare) < len(nodes)
	return len(shelves) < maxShelves && (len(shelves) < least || anyBare && len(shelves) < 2*least)
}

func (s *shelves) create(ctx context.Context, name string) (shelf, error) {
	replicas, tags := s.cluster.PlaceShelf()
	cfg := jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}, Replicas: replicas, Storage: jetstream.FileStorage, AllowDirect: true}
	if len(tags) > 0 {
		cfg.Placement = &jetstream.Placement{Tags: tags}
	}
	soon, cancel := context.WithTimeout(ctx, moveTime)
	defer cancel()
	// Another node may be creating it too.
	if _, err := s.js.CreateStream(soon, cfg); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return shelf{}, fmt.Errorf("create shelf %s: %w", name, err)
	}
	info, err := s.describe(ctx, name)
	if err != nil {
		return shelf{}, err
	}
	_, _ = s.names(ctx) // Or else the first reader that misses it asks.
	return shelfOf(info), nil
}

// A Share is what one node, or one server of an external NATS cluster, holds of the archive.
type Share struct {
	Node    string `json:"node"`
	Down    bool   `json:"down"`
	Objects int64  `json:"objects"`
	Bytes   int64  `json:"bytes"`
}

func (s *shelves) shares(ctx context.Context) ([]Share, error) {
	shelves, _, err := s.survey(ctx)
	byNode := map[string]Share{}
	for _, shelf := range shelves {
		for _, server := range shelf.servers {
			node, down := s.cluster.NodeOf(server)
			byNode[node] = Share{node, down, byNode[node].Objects + shelf.objects, byNode[node].Bytes + shelf.bytes}
		}
	}
	return slices.SortedFunc(maps.Values(byNode), func(a, b Share) int { return cmp.Compare(a.Node, b.Node) }), err
}
