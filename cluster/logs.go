package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// catalogLog is the one log that the catalog does not record.
var catalogLog = catalog.Log{Bundle: catalog.Bundle}

// scope keeps apart the clusters that share a NATS cluster. The embedded one
// has only ours, and there a node of another name must be heard to be refused.
func (m *Member) scope() string {
	if m.cfg.NATS.URL == "" {
		return "geminga"
	}
	sum := sha256.Sum256([]byte(m.cfg.Name))
	return fmt.Sprintf("geminga_%x", sum[:4])
}

func logPrefix(scope, cluster string) string { return scope + "_" + cluster + "_" }

// logName never repeats. Without the nonce, a node that slept through a bundle's
// whole life could wake and make its log again, empty, for a stale keeper to claim.
func logName(prefix string, log catalog.Log) string {
	return fmt.Sprintf("%s%d_%s", prefix, log.Bundle.Number, log.Nonce)
}

// logName gives the catalog's a fixed name: of two founders, only one can create that.
func (m *Member) logName(log catalog.Log) string {
	if log.Bundle == catalog.Bundle {
		return m.scope() + "_catalog"
	}
	return logName(logPrefix(m.scope(), m.clusterID()), log)
}

func (m *Member) chain(log catalog.Log) Log {
	return m.nats.Log(m.logName(log))
}

// createLog spreads a log over zones, if the nodes are in enough of them.
func (m *Member) createLog(ctx context.Context, nodes []node, log Log, creator string, replicas int) error {
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	return log.Create(ctx, persistence.LogSpec{Replicas: replicas, Creator: creator, Tags: m.placementTags(nodes, replicas)})
}

func (m *Member) placementTags(nodes []node, replicas int) []string {
	zones := map[string]bool{}
	for _, n := range nodes {
		zones[n.zone()] = true
	}
	if m.nats.Embedded() && len(zones) < replicas {
		return []string{mesh.AnyZone}
	}
	return nil
}

// birth creates a bundle's log and then records it. Whoever records one first
// has named its first keepers, and the steward deletes the others.
func (m *Member) birth(b names.Bundle, empty bool) error {
	_, err, _ := m.births.Do(fmt.Sprint(b.Number), func() (any, error) {
		if err := m.Sync(m.alive); err != nil {
			return nil, err
		}
		view, c := m.catalog.View(), m.census()
		if _, logged := view.Log(b); logged || gone(view, b) {
			return nil, nil
		}
		log := catalog.Log{Bundle: b, Nonce: m.nonce}
		if empty {
			log.FirstKeepers = firstKeepers(c, b, m.cfg.Replicas)
		}
		if err := m.createLog(m.alive, c.members(), m.chain(log), m.clusterID(), m.cfg.Replicas); err != nil {
			return nil, err
		}
		m.cfg.Log.Debug("log created", "log", m.logName(log))
		return nil, m.step(m.alive, catalog.RecordLog{Log: log})
	})
	return err
}

// strays picks from the streams that exist the logs of this cluster that will
// never be used: their bundle has another, or is gone. An old view picks fewer.
func strays(view *catalog.View, prefix string, streams []string) []string {
	recorded, unborn := map[string]bool{}, map[uint32]bool{}
	for _, named := range view.Bundles() {
		for _, b := range append(view.Children(named.Bundle), named.Bundle) {
			unborn[b.Number] = true
		}
	}
	for _, log := range view.Logs() {
		recorded[logName(prefix, log)], unborn[log.Bundle.Number] = true, false
	}
	return slices.DeleteFunc(slices.Clone(streams), func(name string) bool {
		rest, ours := strings.CutPrefix(name, prefix)
		digits, _, _ := strings.Cut(rest, "_")
		number, err := strconv.ParseUint(digits, 10, 32)
		return !ours || err != nil || recorded[name] || unborn[uint32(number)] || !view.Numbered(names.Bundle{Number: uint32(number)})
	})
}
