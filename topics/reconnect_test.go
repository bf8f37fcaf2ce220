package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/policy"
)

func TestAReaderDoesNotInheritTheCursorOfADeadConnection(t *testing.T) {
	g := newGoverned(t, policy.Set{})
	read := func(who string) Subscribe {
		return Subscribe{NewSubscription{Name: "r", Start: entry.Earliest}, dispatchers.Consumer{Session: sessionOf(who)}}
	}
	cursor := func() *fakePair { return g.pairs[g.core.subscriptions.byName["r"].id] }
	g.send(1, 1, 0)
	g.tell(read("old"))
	cursor().ackBefore(1)
	g.settle()

	g.core.handle(kit.Terminated{Who: sessionOf("old").Conn}, kit.PID{}, g.now)
	g.tell(read("new"))
	require.Zero(t, cursor().floor)
	require.NoError(t, g.core.check())
}
