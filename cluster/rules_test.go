package cluster

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

func TestTheNextListOfKeepers(t *testing.T) {
	for _, tt := range []struct {
		story, nodes, keepers, heir string
		logBytes                    uint64
		want                        string // empty for no change
	}{
		{story: "all is well", nodes: "a b c d", keepers: "a b c"},
		{story: "too few", nodes: "a b c", keepers: "a b", want: "a b c?"},
		{story: "a joiner has flushed", nodes: "a b c", keepers: "a b c?", want: "a b c"},
		{story: "a joiner has no copy", nodes: "a b c:empty d", keepers: "a b c?"},
		{story: "a joiner's copy is from before it was listed", nodes: "a b c:behind", keepers: "a b c?"},
		{story: "a joiner dies", nodes: "a b c:dead", keepers: "a b c?", want: "a b"},
		{story: "a joiner that cannot copy fills the log", nodes: "a b c:empty", keepers: "a b c?", logBytes: strikeBytes, want: "a b"},
		{story: "and is not listed again before a trim", nodes: "a b c", keepers: "a b", logBytes: strikeBytes},
		{story: "one that is copying is waited for", nodes: "a b c:copying", keepers: "a b c?", logBytes: strikeBytes},
		{story: "and so is one that a majority needs", nodes: "a b:dead c:empty", keepers: "a b c?", logBytes: strikeBytes},
		{story: "a short silence", nodes: "a b c:suspect d", keepers: "a b c"},
		{story: "a dead keeper is replaced", nodes: "a b c:dead d", keepers: "a b c", want: "a b c d?"},
		{story: "and stays meanwhile", nodes: "a b c:dead d:empty", keepers: "a b c d?"},
		{story: "and then goes", nodes: "a b c:dead d", keepers: "a b c d", want: "a b d"},
		{story: "with no spare it stays", nodes: "a b c:dead", keepers: "a b c"},
		{story: "until its time is up", nodes: "a b c:longdead", keepers: "a b c", want: "a b"},
		{story: "or the log is large", nodes: "a b c:behind", keepers: "a b c", logBytes: strikeBytes, want: "a b"},
		{story: "but a majority stays", nodes: "a b:longdead c:longdead", keepers: "a b c", logBytes: strikeBytes},
		{story: "a removed node goes at once", nodes: "a b:dead c:removed", keepers: "a b c", want: "a b"},
		{story: "a draining keeper is replaced", nodes: "a b:draining c d", keepers: "a b c", want: "a b c d?"},
		{story: "a restarting one is not", nodes: "a b:leaving c d", keepers: "a b c"},
		{story: "no node is fit to join", nodes: "a b c:draining d:leaving e:suspect", keepers: "a b"},
		{story: "an heir joins", nodes: "a b c d e", keepers: "a b c", heir: "e", want: "a b c e?"},
		{story: "and is no surplus", nodes: "a b c d", keepers: "a b c d", heir: "d"},
		{story: "a new zone gets a copy", nodes: "a:z1 b:z1 c:z2 d:z2 e:z3", keepers: "a b c", want: "a b c e?"},
		{story: "and the crowded one loses one", nodes: "a:z1 b:z1 c:z2 e:z3", keepers: "a b c e", want: "a c e"},
		{story: "two zones cannot do better", nodes: "a:z1 b:z1 c:z2 d:z2", keepers: "a b c"},
	} {
		r := reviewOf(tt.nodes, tt.keepers)
		r.heir, r.logBytes = tt.heir, tt.logBytes
		require.Equal(t, tt.want, written(r.keepers()), tt.story)
	}
}

func TestEveryMemberKeepsTheCatalog(t *testing.T) {
	r := reviewOf("a b c d:draining", "a b c")
	r.mark.Bundle = catalog.Bundle
	require.Equal(t, "a b c d?", written(r.keepers()))
}

func drawReview(t *rapid.T) review {
	nodes, keepers := []string{"a"}, []string{"a"}
	kinds := append(slices.Sorted(maps.Keys(traits)), "z", "z", "z", "z", "z", "z")
	for _, id := range strings.Fields("b c d e f g") {
		nodes = append(nodes, id+":"+rapid.SampledFrom(kinds).Draw(t, "trait")+":"+rapid.SampledFrom([]string{"z1", "z2", "z3"}).Draw(t, "zone"))
		keepers = append(keepers, rapid.SampledFrom([]string{"", id, id, id + "?"}).Draw(t, "part"))
	}
	r := reviewOf(strings.Join(nodes, " "), strings.Join(keepers, " "))
	r.replicas, r.logBytes = rapid.IntRange(1, 5).Draw(t, "replicas"), rapid.SampledFrom([]uint64{0, strikeBytes}).Draw(t, "log")
	return r
}

func TestKeepersComeToRestAndNoNeededOneGoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawReview(t)
		for steps, next := 0, r.keepers(); next != nil; steps, next = steps+1, r.keepers() {
			require.Less(t, steps, 30, "the list never rests")
			require.True(t, lists(next, r.self))
			require.GreaterOrEqual(t, countIf(next, r.sound), min(countIf(r.mark.Keepers, r.sound), r.replicas))
			for _, k := range r.mark.Keepers {
				if k.Ready && !lists(next, k.Node) && !r.node(k.Node).removed() {
					require.Greater(t, countIf(next, r.sound), r.replicas/2, "no majority is left ready")
				}
			}
			r.mark.Sequence++
			for _, k := range next {
				if !lists(r.mark.Keepers, k.Node) {
					require.Equal(t, persistence.Keeper{Node: k.Node, Since: r.mark.Sequence}, k)
					r.node(k.Node).Copies[theBundle.Number] = progress{Applied: k.Since, Flushed: k.Since}
				}
			}
			r.mark.Keepers = next
		}
	})
}

func TestOnlyWhatEveryListedKeeperHasFlushedIsTrimmed(t *testing.T) {
	for nodes, want := range map[string]uint64{
		"a b c d:behind": logEnd, "a b:behind c": 10, "a b:behind:longdead c": 10, "a b c:empty": 0, "a b": 0,
	} {
		require.Equal(t, want, reviewOf(nodes, "a b c?").trimFloor(), nodes)
	}
}

func TestWhenAKeeperClaims(t *testing.T) {
	const never = time.Duration(-1)
	for _, tt := range []struct {
		story, self, nodes, keepers string
		change                      func(*review)
		want                        time.Duration
	}{
		{"the owner has restarted", "a", "a b c", "a b c", nil, 0},
		{"the first in rank", "b", "a:suspect b c", "a b c", nil, 0},
		{"the second", "c", "a:suspect b c", "a b c", nil, rankDelay},
		{"the first has no copy", "c", "a:suspect b:empty c", "a b c", nil, 0},
		{"the owner lives", "b", "a b c", "a b c", nil, claimGrace},
		{"a draining node comes last", "b", "a:suspect b:draining c", "a b c", nil, 3 * rankDelay},
		{"the heir", "c", "a b c", "a b c", func(r *review) { r.mark.Owner, r.mark.Heir = "", "c" }, 0},
		{"a joiner", "c", "a:suspect b c", "a b c?", nil, never},
		{"no keeper", "c", "a:suspect b c", "a b", nil, never},
		{"leaving", "a", "a:leaving b c", "a b c", nil, never},
		{"removed", "a", "a:removed b c", "a b c", nil, never},
		{"cut off", "b", "a:suspect b c:suspect", "a b c", nil, never},
		{"half is no majority", "b", "a:suspect b c d:suspect", "a b c", nil, never},
		{"just woken", "a", "a b c", "a b c", func(r *review) { r.settled = false }, never},
		{"another copy is further", "a", "a b c", "a b c", func(r *review) { r.mark.Sequence-- }, never},
		{"its catalog is behind", "a", "a b c", "a b c", func(r *review) { r.mark.Catalog = 1 }, never},
	} {
		r := reviewOf(tt.nodes, tt.keepers)
		if r.self = tt.self; tt.change != nil {
			tt.change(&r)
		}
		delay, may := claimDelay(r.census, r.mark)
		if !may {
			delay = never
		}
		require.Equal(t, tt.want, delay, tt.story)
	}
}

func TestFirstKeepers(t *testing.T) {
	for nodes, want := range map[string]string{
		"a b c d":                  "a b c",
		"a:z1 b:z1 c:z2 d:z2 e:z3": "a c e",
		"a:z1 b:z1 c:z1 d:z2":      "a d b",
		"a:dead b c":               "b c a",
		"a:draining b c d":         "b c d",
		"a:removed b c":            "b c",
	} {
		require.Equal(t, want, strings.Join(firstKeepers(reviewOf(nodes, "").census, theBundle, 3), " "), nodes)
	}
}

func TestHowATenureEnds(t *testing.T) {
	parent := names.Bundle{Number: 1, Namespace: 1, Range: names.Ranges(1)[0]}
	plan := []catalog.Command{catalog.Seed{Bundles: 1}, catalog.PlanSplit{Bundle: parent, At: 9}}
	children := viewAfter(t, plan...).Children(parent)
	ending := func(keepers string, logged ...names.Bundle) *persistence.Record {
		r, commands := reviewOf("a b c", keepers), slices.Clone(plan)
		for _, b := range logged {
			commands = append(commands, catalog.RecordLog{Log: catalog.Log{Bundle: b}})
		}
		r.view, r.mark.Bundle = viewAfter(t, commands...), parent
		return r.ending()
	}
	require.Equal(t, &persistence.Record{Seal: children}, ending("a b c", children...))
	require.Nil(t, ending("a b c", children[0]), "a child has no log")
	require.Nil(t, ending("a b c?", children...), "a keeper is joining")

	for nodes, want := range map[string]*persistence.Record{
		"a b c": nil, "a:leaving b c": {Heir: "b"}, "a:draining b:behind c": {Heir: "c"}, "a:leaving b:leaving c:suspect": nil,
	} {
		r := reviewOf(nodes, "a b c")
		r.heir = r.chooseHeir("")
		require.Equal(t, want, r.ending(), nodes)
	}
}

func TestALogAndItsCopiesLastUntilTheSuccessorsHaveTheirs(t *testing.T) {
	parent := names.Bundle{Number: 1, Namespace: 1, Range: names.Ranges(1)[0]}
	story := []catalog.Command{
		catalog.Seed{Bundles: 1}, catalog.RecordLog{Log: catalog.Log{Bundle: parent}},
		catalog.PlanSplit{Bundle: parent, At: 9}, catalog.FinishSplit{Bundle: parent}, catalog.ForgetLog{Bundle: parent},
	}
	children := viewAfter(t, story...).BundlesIn(1)
	for steps := range len(story) + 1 {
		view := viewAfter(t, story[:steps]...)
		require.Equal(t, steps >= 4, gone(view, parent))
		require.Equal(t, steps >= 5, retired(view, parent))
		require.False(t, gone(view, children[1]) || gone(view, catalog.Bundle))
	}

	r := reviewOf("a b:dead", "a b")
	r.view, r.me().Owned = viewAfter(t, story[:4]...), map[uint32]*ownership{}
	for _, child := range children {
		require.True(t, needed(r.census, parent), "a child has no owner")
		r.me().Owned[child.Number], r.me().Copies[child.Number] = &ownership{Keepers: r.mark.Keepers}, progress{}
		require.True(t, needed(r.census, parent), "b has not applied the seal")
		r.node("b").Copies[child.Number] = progress{}
	}
	require.False(t, needed(r.census, parent))
}
