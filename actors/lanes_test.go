package actors

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The model is one list in order of arrival, which is searched afresh each time.
func TestLanesAgainstAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 4
		ls := newLanes(limit)
		var list []*job
		var taken, parked []*lane
		held, failed := map[*job]bool{}, map[*job]bool{}
		head := func(j *job) *job {
			return list[slices.IndexFunc(list, func(other *job) bool { return other == j || j.key != "" && other.key == j.key })]
		}
		pick := func(t *rapid.T, from *[]*lane) *lane {
			if len(*from) == 0 {
				return nil
			}
			i := rapid.IntRange(0, len(*from)-1).Draw(t, "lane")
			l := (*from)[i]
			*from = slices.Delete(*from, i, i+1)
			return l
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				j := &job{key: rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "key"), size: rapid.SampledFrom([]int{1, maxPendingBytes / 4}).Draw(t, "size")}
				list = append(list, ls.add(j))
			},
			"take": func(t *rapid.T) {
				i := slices.IndexFunc(list, func(j *job) bool { return head(j) == j && !held[j] })
				l := ls.take()
				if require.Equal(t, i < 0, l == nil); l != nil {
					require.Same(t, list[i], l.first)
					held[l.first], taken = true, append(taken, l)
				}
			},
			"finish": func(t *rapid.T) {
				if l := pick(t, &taken); l != nil {
					list = slices.DeleteFunc(list, func(j *job) bool { return j == l.first })
					delete(held, l.first)
					delete(failed, l.first)
					ls.finish(l)
				}
			},
			"park": func(t *rapid.T) {
				if l := pick(t, &taken); l != nil {
					ls.park(l)
					failed[l.first], parked = true, append(parked, l)
				}
			},
			"resume": func(t *rapid.T) {
				if l := pick(t, &parked); l != nil {
					held[l.first] = false
					ls.resume(l)
				}
			},
			"": func(t *rapid.T) {
				active, bytes, keys := 0, 0, map[string]bool{}
				for _, j := range list {
					if bytes += j.size; !failed[head(j)] {
						active++
					}
					keys[j.key] = true
				}
				delete(keys, "")
				require.Equal(t, active >= limit || bytes >= maxPendingBytes, ls.full())
				require.Len(t, ls.byKey, len(keys))
			},
		})
	})
}
