package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/persistence"
)

// A verdict answers whether the cluster can spare a node's replicas.
type verdict struct {
	Objection string // empty if it can
	// Needed is set if the others are no majority, so that waiting will not help.
	Needed bool
	// AllRun is set if every other member has its JetStream running.
	AllRun bool
}

// spares returns why the streams could not do without a server, or nil.
func spares(c *census, server string, streams []string, states []persistence.LogState) error {
	// To an idle log, a replica that has crashed a moment ago is still current.
	absent := func(id string) bool { return !c.node(id).alive || c.node(id).silence > settleTime }
	for _, name := range streams {
		i := slices.IndexFunc(states, func(s persistence.LogState) bool { return s.Name == name })
		if i < 0 || states[i].Leader == "" {
			return fmt.Errorf("log %s has no leader", name)
		}
		s := states[i]
		s.Current = slices.DeleteFunc(slices.Clone(s.Current), absent)
		if slices.Contains(s.Servers, server) && s.CurrentWithout(server) <= s.Replicas/2 {
			return fmt.Errorf("log %s has %d of %d replicas among the others", name, s.CurrentWithout(server), s.Replicas)
		}
	}
	return nil
}

func (m *Member) spareSubject() string { return m.scope() + ".spare" }

// judgeOthers answers the nodes that ask to be spared.
func (m *Member) judgeOthers() error {
	return m.nats.Answer(m.spareSubject(), func(asker []byte) (answer []byte) {
		if string(asker) != m.id {
			answer, _ = mesh.Encode(m.judge(string(asker))) // It has only a string and flags.
		}
		return answer
	})
}

func (m *Member) judge(asker string) verdict {
	c := m.census()
	others := c.where(func(n node) bool { return n.member && n.alive && n.ID != asker })
	switch {
	case !c.settled || !c.me().member:
		return verdict{Objection: "a node that has just started has answered"}
	case c.node(asker).removed():
		return verdict{Objection: errRemoved.Text}
	case 2*len(others) <= len(c.members()):
		return verdict{Objection: fmt.Sprintf("only %d of the other members run", len(others)), Needed: true}
	}
	ctx, cancel := context.WithTimeout(m.alive, stepTime)
	defer cancel()
	streams, err := m.nats.LogNames(ctx)
	if err != nil {
		return verdict{Objection: err.Error()}
	}
	states, err := m.nats.LogStates(ctx)
	if err == nil {
		err = spares(m.census(), asker, streams, states)
	}
	if err == nil {
		return verdict{}
	}
	v := verdict{Objection: err.Error(), AllRun: len(others) == len(c.members())-1}
	if v.AllRun {
		m.nats.ForgetFavourites()
	}
	return v
}

func (m *Member) askToBeSpared(ctx context.Context, conn Bus) (v verdict) {
	ctx, cancel := context.WithTimeout(ctx, 2*stepTime)
	defer cancel()
	answer, err := conn.Ask(ctx, m.spareSubject(), []byte(m.id))
	if err == nil {
		err = mesh.Decode(answer, &v)
	}
	if err != nil {
		return verdict{Objection: "no other member answers", Needed: errors.Is(err, nats.ErrNoResponders)}
	}
	return v
}
