package topics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/session"
)

// The gateway probes a holder. Without that the Go client would give up for good.
func TestAConsumerAtALimitIsToldOfItsOldConnection(t *testing.T) {
	for _, limit := range []policy.Policy[int64]{policy.MaxConsumers, policy.MaxConsumersPerSubscription} {
		g := newGoverned(t, limit.With(policy.Set{}, 3))
		subscribe := func(conn, name, address string) []any {
			consumer := dispatchers.Consumer{Session: sessionOf(conn), Client: session.Client{Name: name, Address: address}}
			return g.tell(Subscribe{NewSubscription{Name: "s", Durable: true}, consumer})
		}
		subscribe("other", "a", "here:1")
		subscribe("namesake", "b", "there:2")
		subscribe("old", "b", "here:3")

		refused := subscribe("new", "b", "here:4")[0].(session.Refused)
		require.ErrorIs(t, refused.Err, fault.ConsumerBusy)
		require.Equal(t, sessionOf("old").Conn, refused.Holder)
		require.Zero(t, subscribe("stranger", "c", "here:5")[0].(session.Refused).Holder)
	}
}
