package catalog

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

func TestTheLifeOfAKeyedActor(t *testing.T) {
	v, name := seeded(t), names.Keyed{Namespace: names.Default, Local: "a-shard-1"}
	orders, payments := topicNamed("orders"), topicNamed("payments")
	declare := func(shards int, inputs ...names.Topic) error {
		return run(v, DeclareKeyed{Name: name, Shards: shards, Inputs: inputs})
	}
	require.NoError(t, declare(2, orders, orders))
	require.NoError(t, declare(0, payments))
	require.ErrorIs(t, declare(3, orders), fault.Invalid)
	require.ErrorIs(t, run(v, DeleteNamespace{Name: names.Default}), fault.NotEmpty)

	v, err := replay(persistence.History{Snapshot: v.snapshot()})
	require.NoError(t, err)
	k, err := v.Keyed(name)
	require.NoError(t, err)
	require.Equal(t, Keyed{Name: name, Shards: 2, Inputs: []names.Topic{orders, payments}}, k)
	shard, err := v.Topic(name.Shard(1))
	require.NoError(t, err)
	of, index := shard.Name.ShardOf()
	require.Equal(t, []any{name, 1}, []any{of, index})
	require.Empty(t, v.Topics(names.Default, names.Persistent))
	_, err = names.ParseTopic(shard.Name.String())
	require.ErrorIs(t, err, fault.InvalidName, "no client can name a shard")

	require.NoError(t, run(v, RetireKeyed{Name: name, Input: &orders}))
	require.ErrorIs(t, declare(0, orders), fault.Overloaded)
	require.NoError(t, run(v, ForgetKeyed{Name: name, Input: &orders}))
	require.NoError(t, run(v, ForgetKeyed{Name: name}))
	k, _ = v.Keyed(name)
	require.Equal(t, []names.Topic{payments}, k.Inputs, "only what was retired is forgotten")

	require.NoError(t, run(v, RetireKeyed{Name: name}))
	require.ErrorIs(t, declare(0, payments), fault.Overloaded)
	require.NoError(t, run(v, ForgetKeyed{Name: name}))
	require.True(t, v.Ended(shard.Key.Incarnation))
	require.NoError(t, run(v, DeleteNamespace{Name: names.Default}))
}

func TestMaxKeyed(t *testing.T) {
	v := seeded(t)
	for i := range maxKeyed - 1 {
		v.keyed.put(&records.Keyed{Name: strconv.Itoa(i)})
	}
	declare := func(local string) error {
		return run(v, DeclareKeyed{Name: names.Keyed{Namespace: names.Default, Local: local}, Inputs: []names.Topic{topicNamed("in")}})
	}
	require.NoError(t, declare("last"))
	require.ErrorIs(t, declare("more"), fault.NotAllowed)
	require.NoError(t, declare("last"))
}
