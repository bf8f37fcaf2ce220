// Package node wires the parts of a node together, and starts and stops them
// in order. It is a part of the node and no API.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// renewPause is the time between two attempts to start again.
	renewPause = 5 * time.Second
	// maxRenewalStop is how long a damaged node may take to stop, before its process ends.
	maxRenewalStop = 2 * time.Minute
)

// A Node is a running broker. It has one life, unless its journal is damaged in a
// cluster: it then starts again by itself, on the same ports, with an empty one.
type Node struct {
	cfg       config.Config
	fs        vfs.FS
	log       *slog.Logger
	balancers Balancers
	urls      cluster.URLs

	mu     sync.Mutex // is held from the end of one life to the start of the next
	life   *life      // nil if the node was closed between two
	hosted []work.Hosted
	damage *persistence.DamageError // of a journal that is yet to be set aside

	// Close stops the node. Calling it again returns the same result.
	Close func() error
}

// Start runs a node whose data directory is on fs, and returns once it serves.
func Start(ctx context.Context, cfg config.Config, fs vfs.FS, log *slog.Logger, own Balancers) (*Node, error) {
	if err := cmp.Or(cfg.Validate(), config.CheckBalancer(cfg.Cluster, slices.Sorted(maps.Keys(own))...)); err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, fs: fs, log: log, balancers: own}
	err := n.begin(ctx)
	if err != nil && n.damage != nil && ctx.Err() == nil {
		err = n.begin(ctx)
	}
	if err != nil {
		return nil, err
	}
	bound, listen := n.life.addresses, &n.cfg.Listen
	listen.Pulsar, listen.HTTP, listen.PulsarTLS, listen.HTTPS = bound.Pulsar, bound.HTTP, bound.PulsarTLS, bound.HTTPS
	n.urls = n.life.urls()

	open, shut := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() { n.renewWhenSpent(open) })
	n.Close = sync.OnceValue(func() error {
		defer log.Info("stopped")
		shut()
		renewing.Wait()
		if n.life == nil {
			return nil
		}
		return n.life.stop()
	})
	return n, nil
}

// URLs returns the node's addresses.
func (n *Node) URLs() cluster.URLs { return n.urls }

// Host runs a keyed actor's handlers until the node stops, and returns once the
// actor is declared. Call it before anyone else has the node.
func (n *Node) Host(ctx context.Context, actor work.Hosted) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosted = append(n.hosted, actor)
	return n.life.host(ctx, actor)
}

// begin starts a life. If damage is why it cannot, the next call sets the journal aside.
func (n *Node) begin(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &life{cfg: n.cfg, log: n.log, balancers: n.balancers, spent: context.Background()}
	if config.Clustered(n.cfg.Cluster) && n.cfg.Cluster.Replicas > 1 {
		l.spent, l.renew = context.WithCancel(l.spent)
	}
	defer context.AfterFunc(l.spent, cancel)()
	err := l.start(ctx, n.fs, n.damage)
	for i := 0; err == nil && i < len(n.hosted); i++ {
		err = l.host(ctx, n.hosted[i])
	}
	if l.store != nil {
		n.damage = nil
	}
	if err == nil {
		n.life = l
		return nil
	}
	switch {
	case l.store == nil || l.store.Damage() == nil:
	case l.renew == nil:
		err = fmt.Errorf("%w; %s", withDamage(err, l.store.Damage()), l.store.Damage().Remedy())
	case l.spent.Err() != nil || persistence.IsDamage(err):
		n.damage = l.store.Damage()
	}
	return errors.Join(err, l.stop())
}

// withDamage adds what an error has lost on its way through actors.
func withDamage(err error, damage *persistence.DamageError) error {
	if persistence.IsDamage(err) {
		return err
	}
	return errors.Join(err, damage)
}

func (n *Node) renewWhenSpent(open context.Context) {
	for open.Err() == nil {
		select {
		case <-open.Done():
		case <-n.life.spent.Done():
			n.renew(open)
		}
	}
}

func (n *Node) renew(open context.Context) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.damage = n.life.store.Damage()
	n.log.Warn("the node starts again, to replace its damaged journal", "cause", n.damage)
	// If the damage has stopped compactions, Pebble holds up writes for ever, and so the stop.
	store := n.life.store
	stuck := time.AfterFunc(maxRenewalStop, func() {
		panic(errors.Join(errors.New("the damaged journal does not close; start the node again, and it takes new copies"), store.Condemn()))
	})
	if err := n.life.stop(); err != nil {
		n.log.Warn("the node has not stopped cleanly", "cause", err)
	}
	stuck.Stop()
	for n.life = nil; open.Err() == nil; sleep.For(open, renewPause) {
		err := n.begin(open)
		if err == nil || open.Err() != nil {
			return
		}
		n.log.Error("the node cannot start again, and keeps trying", "cause", err)
	}
}
