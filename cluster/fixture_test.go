package cluster

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// theBundle turns lists of up to five nodes by nothing.
var theBundle = names.Bundle{Number: 60, Namespace: 1, Range: names.Ranges(1)[0]}

// logEnd is the sequence of the marks in tests.
const logEnd = 100

// viewAfter returns the catalog that the commands leave.
func viewAfter(t *testing.T, commands ...catalog.Command) *catalog.View {
	log := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 4 << 20, Log: log})
	require.NoError(t, err)
	defer store.Close()
	system := kit.NewSystem(log)
	defer system.Close()
	require.NoError(t, catalog.Offline(t.Context(), system, store, commands))
	c := catalog.New(nil, store, nil)
	require.NoError(t, c.Refresh())
	return c.View()
}

func emptyView() *catalog.View { return catalog.New(nil, nil, nil).View() }

func liveNode(id, zone string) node {
	return node{heartbeat: &heartbeat{ID: id, Name: id, Zone: zone, Copies: map[uint32]progress{}}, member: true, alive: true}
}

var traits = map[string]func(*node){
	"suspect":  func(n *node) { n.alive, n.silence = false, suspectAfter },
	"dead":     func(n *node) { n.alive, n.silence = false, replaceAfter+time.Second },
	"longdead": func(n *node) { n.alive, n.silence = false, strikeAfter+time.Second },
	"removed":  func(n *node) { n.alive, n.state = false, catalog.Removed },
	"draining": func(n *node) { n.state = catalog.Draining },
	"damaged":  func(n *node) { n.Damaged = true },
	"leaving":  func(n *node) { n.Leaving = true },
	"empty":    func(n *node) { clear(n.Copies) },
	"copying":  func(n *node) { clear(n.Copies); n.Copying = []uint32{theBundle.Number} },
	"behind":   func(n *node) { n.Copies[theBundle.Number] = progress{Applied: 20, Flushed: 10} },
}

// reviewOf is that of node a, which owns theBundle. Nodes are written in order, as
// "a b:dead c:z1" with traits and zones, and keepers as "a b c?", where c is joining.
func reviewOf(nodes, keepers string) review {
	r := review{
		census: &census{self: "a", view: emptyView(), settled: true},
		mark:   persistence.Mark{Bundle: theBundle, Sequence: logEnd, Owner: "a"}, replicas: 3, recent: logEnd / 2,
	}
	for _, word := range strings.Fields(keepers) {
		id, joins := strings.CutSuffix(word, "?")
		r.mark.Keepers = append(r.mark.Keepers, persistence.Keeper{Node: id, Since: logEnd / 2, Ready: !joins})
	}
	for _, word := range strings.Fields(nodes) {
		parts := strings.Split(word, ":")
		n := liveNode(parts[0], "")
		if lists(r.mark.Keepers, n.ID) {
			n.Copies[theBundle.Number] = progress{Applied: logEnd, Flushed: logEnd}
		}
		for _, trait := range parts[1:] {
			if strings.HasPrefix(trait, "z") {
				n.Zone = trait
			} else {
				traits[trait](&n)
			}
		}
		r.nodes = append(r.nodes, n)
	}
	return r
}

func written(keepers []persistence.Keeper) string {
	var words []string
	for _, k := range keepers {
		words = append(words, k.Node+map[bool]string{false: "?"}[k.Ready])
	}
	return strings.Join(words, " ")
}

func countIf[T any](list []T, match func(T) bool) int {
	return len(slices.DeleteFunc(slices.Clone(list), func(v T) bool { return !match(v) }))
}
