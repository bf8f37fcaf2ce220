package archive

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// ring returns shelves of three servers each, some of them many times over.
func ring(servers int, random *rand.Rand) (shelves []shelf) {
	for i := range servers {
		for range 1 + random.IntN(4) {
			shelves = append(shelves, shelf{whole: true, servers: []string{fmt.Sprint(i), fmt.Sprint((i + 1) % servers), fmt.Sprint((i + 2) % servers)}})
		}
	}
	random.Shuffle(len(shelves), func(i, j int) { shelves[i], shelves[j] = shelves[j], shelves[i] })
	return shelves
}

func TestATopicIsSpreadEvenlyHoweverUnevenTheShelves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for servers := 3; servers <= 9; servers++ {
		shelves, held, total := ring(servers, random), tally{}, int64(0)
		for range 20 * servers {
			size := 1 + random.Int64N(1000)
			held.place(shelves, size)
			total += size
		}
		require.Len(t, held, servers)
		for _, bytes := range held {
			require.InEpsilon(t, 3*total/int64(servers), bytes, 0.1)
		}
	}
}

func TestAShelfThatLacksAServerComesLast(t *testing.T) {
	shelves := []shelf{{name: "lacking", servers: []string{"a"}}, {name: "whole", servers: []string{"b"}, whole: true}}
	require.Equal(t, "whole", tally{"b": 1000}.place(shelves, 1).name)
	require.Equal(t, "lacking", tally{}.place(shelves[:1], 1).name)
}

func TestShelvesAreAddedForANodeThatIsOnNone(t *testing.T) {
	on := func(count int, servers ...string) (shelves []shelf) {
		for range count {
			shelves = append(shelves, shelf{servers: servers})
		}
		return shelves
	}
	nodes := map[string]string{"a": "n1", "b": "n2"}
	require.True(t, wanted(on(3, "a", "b"), nodes))
	require.False(t, wanted(on(4, "a", "b"), nodes))
	require.True(t, wanted(on(4, "a"), nodes))
	require.False(t, wanted(on(8, "a"), nodes), "JetStream will not use it")
	require.False(t, wanted(on(4, "external"), nodes))
}
