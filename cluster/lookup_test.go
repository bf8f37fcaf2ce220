package cluster

import (
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// namesakes have an actor for every name.
type namesakes struct{ Peers }

func (namesakes) Get(identity, _ string) *actor.PID { return actor.NewPID("elsewhere", identity) }

func TestFindTakesNoNamesakeForADeletedTopic(t *testing.T) {
	empty := catalog.New(nil, new(persistence.Store), nil)
	m := &Member{actors: namesakes{}, catalog: empty, roster: newRoster("n1", empty.View(), time.Now())}
	deleted := names.Ref{Name: names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "orders"}, Bundle: theBundle}
	deleted.Key.Incarnation = 7

	_, err := m.Find(t.Context(), deleted)
	require.ErrorIs(t, err, fault.Unavailable)
}
