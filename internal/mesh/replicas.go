package mesh

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/geminga-mq/geminga/internal/logdir"
)

// Files returns where the embedded server keeps its logs.
func (cfg NATSConfig) Files() logdir.Dir { return logdir.Dir{Path: cfg.Dir, Bulky: cfg.Bulky} }

// An Ailment is why one of the embedded server's replicas is not current.
type Ailment struct {
	// Stream is empty for JetStream's own list of streams.
	Stream, Cause string
	// Behind is set if the replica works, and only has to catch up.
	Behind bool
	// Copying is set if it does so from the leader's stream. Only some replicas do at once,
	// so it may stand still for long.
	Copying bool
	// Last is the sequence that a replica which is behind has reached.
	Last uint64
}

// Ailments are sorted. An external server has none, nor has one that waits for
// room on its disk, which has a cure of its own.
func (n *NATS) Ailments() (ailments []Ailment) {
	if !n.Embedded() || n.server().log.starved.Load() {
		return nil
	}
	for _, e := range n.server().Healthz(&server.HealthzOptions{Details: true}).Errors {
		copying := strings.HasSuffix(e.Error, "stream catching up")
		behind := copying || strings.HasSuffix(e.Error, "group node unhealthy")
		ailments = append(ailments, Ailment{Stream: e.Stream, Cause: e.Error, Behind: behind, Copying: copying})
	}
	slices.SortFunc(ailments, func(a, b Ailment) int { return cmp.Compare(a.Stream, b.Stream) })
	if slices.ContainsFunc(ailments, func(a Ailment) bool { return a.Behind }) {
		reached := n.reached()
		for i, a := range ailments {
			if a.Behind {
				ailments[i].Last = reached[a.Stream]
			}
		}
	}
	return ailments
}

// reached returns the last sequence in each of the embedded server's replicas.
func (n *NATS) reached() map[string]uint64 {
	last := map[string]uint64{}
	if account, err := n.server().JszAccount(&server.JSzOptions{Account: logdir.Account, Streams: true}); err == nil {
		for _, stream := range account.Streams {
			last[stream.Name] = stream.State.LastSeq
		}
	}
	return last
}

// Rebuild restarts the embedded server with no replicas but the bulky ones that
// are not ailing. The other servers must be able to do without them.
func (n *NATS) Rebuild(ailments []Ailment) error {
	e := n.embedded
	e.mu.Lock()
	defer e.mu.Unlock()
	files := e.cfg.Files()
	files.Bulky = func(stream string) bool {
		return e.cfg.Files().IsBulky(stream) && !slices.ContainsFunc(ailments, func(a Ailment) bool { return a.Stream == stream })
	}
	e.current.Load().retire()
	if err := files.Discard(); err != nil {
		return err
	}
	return e.start()
}

// ForgetFavourites keeps an empty replica from winning an election with the votes of
// other empty ones, as a stream's first leader can while JetStream's list of streams
// has no snapshot that is newer than the stream. Only that list's leader can take one.
func (n *NATS) ForgetFavourites() {
	if n.Embedded() {
		_ = n.server().JetStreamSnapshotMeta() // It fails on the others, and if there is nothing new.
	}
}
