package importcmd_test

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
)

func TestASubscriptionKeepsItsBacklogInTheCompactedView(t *testing.T) {
	for acks, want := range map[int]string{0: "0 1 2 3 4 5 6 7 8", 2: "2 3 4 5 6 7 8"} {
		t.Run(want, func(t *testing.T) {
			from, to := pair(t)
			sendKeys(t, from, 9)
			from.Do("PUT", topics+"prices/compaction", nil)
			await(t, func() bool { return statsOf(from, "prices").NumberOfEntries == 2 })
			c := from.Consumer(pulsar.ConsumerOptions{
				Topic: "prices", SubscriptionName: "s", ReadCompacted: true, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, AckWithResponse: true,
			})
			for _, m := range receive(t, c, acks) {
				require.NoError(t, c.Ack(m))
			}
			c.Close()

			importing(t, cli.OK, from.AdminURL, to.AdminURL)
			require.Equal(t, want, backlog(t, to, "prices", "s"))
		})
	}
}
