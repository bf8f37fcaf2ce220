package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/logdir"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/sleep"
)

// A node whose JetStream may have lost what it once confirmed must not vote. It
// asks the others whether they can spare its replicas, and then starts with none.

const (
	// minSpareReplicas is the fewest of which the others are a majority.
	minSpareReplicas = 3
	// spareTime lets the others elect leaders, and do so again after a split vote.
	spareTime = 20 * time.Second
	// refillTime bounds the wait of a node with empty replicas before it says that it is ready.
	refillTime = time.Minute
	// A replica is rebuilt if it is broken in the same way at brokenChecks checks in a row,
	// or behind and no further at stuckChecks. The catch-up of its Raft log can go round for minutes.
	checkInterval = 5 * time.Second
	brokenChecks  = 4
	stuckChecks   = 9
)

// discards reports whether a node starts with no replicas. A log of which another
// replica is empty can elect only with every vote, this node's too. That is safe:
// what was confirmed is on one of the others, and the longest log wins.
func discards(condition logdir.Condition, v verdict, waited time.Duration) bool {
	return v.Objection == "" || condition == logdir.Damaged && v.AllRun && waited >= spareTime
}

// waitsOn reports whether a node keeps its files out of use, after a verdict against it.
func waitsOn(condition logdir.Condition, v verdict, waited time.Duration) bool {
	switch condition {
	case logdir.Unproven:
		return !v.Needed && waited < spareTime
	case logdir.Torn:
		// If all have crashed, those with better files may yet start.
		return waited < spareTime
	}
	return condition == logdir.Damaged
}

// A chart counts the checks in a row that have found each ailment.
type chart map[mesh.Ailment]int

// next returns the chart after a check, and the ailments that have lasted too long.
func (c chart) next(ailments []mesh.Ailment) (next chart, chronic []mesh.Ailment) {
	next = chart{}
	for _, a := range ailments {
		if next[a] = c[a] + 1; next[a] >= stuckChecks && !a.Copying || next[a] >= brokenChecks && !a.Behind {
			chronic = append(chronic, a)
		}
	}
	return next, chronic
}

// ownFault leaves out the ailments that a partition would explain.
func ownFault(c *census, ailments []mesh.Ailment) []mesh.Ailment {
	cutOff := slices.ContainsFunc(c.members(), func(n node) bool { return !n.alive })
	return slices.DeleteFunc(ailments, func(a mesh.Ailment) bool { return !c.quorate() || a.Behind && cutOff })
}

func (m *Member) vets() bool { return m.cfg.NATS.Dir != "" && m.cfg.Replicas >= minSpareReplicas }

// keepVetting looks after this node's replicas while it runs, and judges for other nodes.
func (m *Member) keepVetting() error {
	if !m.vets() {
		return nil
	}
	m.tasks.Go(m.watchReplicas)
	return m.judgeOthers()
}

// vet returns once JetStream may start, and reports whether its files are gone.
func (m *Member) vet(ctx context.Context, conn Bus, files logdir.Dir) (discarded bool, err error) {
	finding := files.Inspect()
	if finding.Condition == logdir.Whole {
		return false, nil
	}
	if finding.Condition == logdir.Damaged {
		m.cfg.Log.Error("JetStream's files are damaged", "cause", finding.Cause)
	}
	for began, said := time.Now(), time.Now(); ; {
		v := m.askToBeSpared(ctx, conn)
		switch {
		case discards(finding.Condition, v, time.Since(began)):
			m.cfg.Log.Info("the logs' replicas are rebuilt from the other nodes", "cause", finding.Cause)
			return true, files.Discard()
		case !waitsOn(finding.Condition, v, time.Since(began)):
			m.cfg.Log.Warn("the logs' replicas are used as they are", "doubt", finding.Cause, "cause", v.Objection)
			return false, ctx.Err()
		case time.Since(said) > reportInterval:
			said = time.Now()
			m.cfg.Log.Warn("waiting until the others can do without this node's replicas; start them, or if a majority is lost for good, see `geminga cluster recover`",
				"doubt", finding.Cause, "cause", v.Objection)
		}
		if !sleep.For(ctx, beatInterval) {
			return false, ctx.Err()
		}
	}
}

// awaitRefill holds back a node's readiness, since another must not be stopped yet.
func (m *Member) awaitRefill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refillTime)
	defer cancel()
	var waiting []mesh.Ailment // A replica of a busy log need only be current once.
	for {
		ailments := m.nats.Ailments()
		// While JetStream's list of streams ails, it says nothing of the streams.
		if waiting == nil || ails(ailments, "") || ails(waiting, "") {
			waiting = slices.Clone(ailments)
		}
		waiting = slices.DeleteFunc(waiting, func(a mesh.Ailment) bool { return m.isShelf(a.Stream) || !ails(ailments, a.Stream) })
		if len(waiting) == 0 || !sleep.For(ctx, retryPause) {
			return
		}
	}
}

func ails(ailments []mesh.Ailment, stream string) bool {
	return slices.ContainsFunc(ailments, func(a mesh.Ailment) bool { return a.Stream == stream })
}

// watchReplicas mends what JetStream only finds out as it runs, and never mends.
func (m *Member) watchReplicas() {
	var seen chart
	for sleep.For(m.alive, checkInterval) && !m.census().me().removed() {
		var broken []mesh.Ailment
		if seen, broken = seen.next(ownFault(m.census(), m.nats.Ailments())); len(broken) == 0 {
			continue
		}
		seen = nil
		// All nodes could be in this state at once, so nothing less than a full verdict will do.
		if v := m.askToBeSpared(m.alive, m.nats); v.Objection != "" {
			m.cfg.Log.Warn("a replica is out of use, and the others cannot spare this node", "log", broken[0].Stream, "ailment", broken[0].Cause, "cause", v.Objection)
			continue
		}
		m.cfg.Log.Error("a replica is broken, so the logs' replicas are rebuilt from the other nodes", "log", broken[0].Stream, "cause", broken[0].Cause)
		if err := m.nats.Rebuild(broken); err != nil {
			m.cfg.Log.Error("the logs are still out of use", "cause", err)
		}
	}
}
