package gateway

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	maxWatchers = 1000 // of one connection
	maxPattern  = 4 << 10
	// watchPause lets a burst of new topics become one update. A removal must reach the Java
	// client before it subscribes again by itself, after 100 ms, or the two collide.
	watchPause = 20 * time.Millisecond
)

var listedDomains = map[pb.Topics_Mode][]names.Domain{
	pb.Topics_MODE_PERSISTENT:     {names.Persistent},
	pb.Topics_MODE_NON_PERSISTENT: {names.NonPersistent},
	pb.Topics_MODE_ALL:            names.Domains,
}

// A query selects topics of a namespace. Partitions are listed one by one, and
// matched by the name of their partitioned topic.
type query struct {
	namespace names.Namespace
	domains   []names.Domain
	pattern   *regexp.Regexp // nil matches all
}

// compile returns nil for a pattern that only the client can apply: one in its
// own dialect, or with more than one scheme.
func compile(pattern string) *regexp.Regexp {
	if pattern == "" || len(pattern) > maxPattern || strings.Count(pattern, "://") > 1 {
		return nil
	}
	if scheme, rest, ok := strings.Cut(pattern, "://"); ok {
		if pattern = rest; strings.HasPrefix(scheme, `\Q`) {
			pattern = `\Q` + rest
		}
	}
	compiled, _ := regexp.Compile(`^(?:` + pattern + `)$`)
	return compiled
}

// A listing tells a topic from an earlier one of its name by the incarnation.
type listing map[string]uint64

func (l listing) sorted() []string { return slices.Sorted(maps.Keys(l)) }

// without returns the topics that other lacks, or has in another incarnation.
func (l listing) without(other listing) listing {
	rest := listing{}
	for name, incarnation := range l {
		if other[name] != incarnation {
			rest[name] = incarnation
		}
	}
	return rest
}

func (q query) run(view *catalog.View) listing {
	found := listing{}
	for _, domain := range q.domains {
		for _, topic := range view.Topics(q.namespace, domain) {
			whole, _ := topic.Name.Parent()
			if topic.Partitions == 0 && !topic.Name.System() && (q.pattern == nil || q.pattern.MatchString(q.namespace.String()+"/"+whole.Local)) {
				found[topic.Name.String()] = topic.Key.Incarnation
			}
		}
	}
	return found
}

// hashOf is the digest by which a client says which sorted list it has.
func hashOf(topics []string) string {
	sum := crc32.Checksum([]byte(strings.Join(topics, ",")), crc32.MakeTable(crc32.Castagnoli))
	return hex.EncodeToString(binary.LittleEndian.AppendUint32(nil, sum))
}

func (c *connection) listTopics(msg *pb.Topics) {
	namespace, err := names.ParseNamespace(msg.Namespace)
	if err != nil {
		c.fail(msg.Request, err)
		return
	}
	q := query{namespace, listedDomains[msg.Mode], compile(msg.Pattern)}
	found := q.run(c.gateway.Broker.Catalog.View()).sorted()
	answer := &pb.TopicsResponse{Request: &msg.Request, Filtered: new(q.pattern != nil), Hash: hashOf(found)}
	if answer.Changed = new(answer.Hash != msg.Hash); *answer.Changed {
		answer.Topics = found
	}
	c.failIf(msg.Request, c.replyWithList(&pb.Command{Body: &pb.Command_TopicsResponse{TopicsResponse: answer}}))
}

// replyWithList guards the replies that can be far larger than their requests.
func (c *connection) replyWithList(command *pb.Command) error {
	switch {
	case c.credit.backedUp():
		return errBusy
	case command.SizeVT() > c.gateway.MaxMessageSize:
		return fault.New(fault.NotAllowed, "the list of topics is larger than broker.max_message_size; raise that, or use a smaller namespace")
	}
	c.reply(command)
	c.flush()
	return nil
}

type watchers struct {
	byID    map[uint64]*watcher
	waiting bool // for the catalog to change
}

type watcher struct {
	query
	known listing
}

func (c *connection) watchTopics(msg *pb.Watch) error {
	namespace, err := names.ParseNamespace(msg.Namespace)
	w := &watcher{query: query{namespace, listedDomains[pb.Topics_MODE_PERSISTENT], compile(msg.Pattern)}}
	switch {
	case err != nil:
		return err
	case w.pattern == nil:
		return fault.New(fault.Unsupported,
			"watch %.80q: write the pattern in RE2's syntax, with one scheme and within %d bytes, or poll for topics", msg.Pattern, maxPattern)
	case len(c.watchers.byID) >= maxWatchers:
		return fault.New(fault.NotAllowed, "the connection has the limit of %d topic watchers; close some", maxWatchers)
	}
	view := c.gateway.Broker.Catalog.View()
	w.known = w.run(view)
	found := w.known.sorted()
	answer := &pb.WatchSuccess{Request: &msg.Request, Watcher: &msg.Watcher, Hash: new(hashOf(found))}
	if *answer.Hash != msg.Hash {
		answer.Topics = found
	}
	if err := c.replyWithList(&pb.Command{Body: &pb.Command_WatchSuccess{WatchSuccess: answer}}); err != nil {
		return err
	}
	c.watchers.byID[msg.Watcher] = w
	c.awaitChange(view)
	return nil
}

func (c *connection) awaitChange(view *catalog.View) {
	if c.watchers.waiting || len(c.watchers.byID) == 0 {
		return
	}
	c.watchers.waiting = true
	kit.Go(c.host, func(ctx context.Context) (kit.Done, error) {
		select {
		case <-ctx.Done():
		case <-view.Outdated():
		}
		return kit.Done{}, nil
	}, func(kit.Done, error) { c.host.After(watchPause, c.updateWatchers) })
}

func (c *connection) updateWatchers() {
	view := c.gateway.Broker.Catalog.View()
	for id, w := range c.watchers.byID {
		for _, update := range w.advance(w.run(view)) {
			update.Watcher = &id
			if err := c.replyWithList(&pb.Command{Body: &pb.Command_WatchUpdate{WatchUpdate: update}}); err != nil {
				// An update cannot be refused. The client reconnects, and is told why then.
				c.finish(err)
				return
			}
		}
	}
	c.watchers.waiting = false
	c.awaitChange(view)
}

// advance tells of removals first, and by themselves. A topic that was deleted and
// made again is in both updates, since a client subscribes only to what is new to it.
func (w *watcher) advance(found listing) (updates []*pb.WatchUpdate) {
	removed, added := w.known.without(found), found.without(w.known)
	if len(removed) > 0 {
		updates = append(updates, &pb.WatchUpdate{Removed: removed.sorted(), Hash: new(hashOf(found.without(added).sorted()))})
	}
	if len(added) > 0 {
		updates = append(updates, &pb.WatchUpdate{Added: added.sorted(), Hash: new(hashOf(found.sorted()))})
	}
	w.known = found
	return updates
}
