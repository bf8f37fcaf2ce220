package cluster

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnAgendaIsASortedMap(t *testing.T) {
	topics, times := rapid.Uint64Range(1, 6), rapid.Int64Range(0, 6)
	rapid.Check(t, func(t *rapid.T) {
		g, model := newAgenda(), map[uint64]int64{}
		inOrder := func() []uint64 {
			return slices.SortedFunc(maps.Keys(model), func(a, b uint64) int { return cmp.Or(cmp.Compare(model[a], model[b]), cmp.Compare(a, b)) })
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				topic, at := topics.Draw(t, "topic"), times.Draw(t, "at")
				g.put(topic, time.UnixMilli(at))
				model[topic] = at
			},
			"remove": func(t *rapid.T) {
				topic := topics.Draw(t, "topic")
				g.remove(topic)
				delete(model, topic)
			},
			"take": func(t *rapid.T) {
				now, limit := times.Draw(t, "now"), rapid.IntRange(1, 3).Draw(t, "limit")
				var want []uint64
				for _, topic := range inOrder() {
					if model[topic] <= now && len(want) < limit {
						want = append(want, topic)
						delete(model, topic)
					}
				}
				require.Equal(t, want, g.take(time.UnixMilli(now), limit))
			},
			"": func(t *rapid.T) {
				at, ok := g.next()
				if require.Equal(t, len(model) > 0, ok); ok {
					require.Equal(t, model[inOrder()[0]], at.UnixMilli())
				}
			},
		})
	})
}
