package geo_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

func TestARateAtEitherEndHoldsReplicationUpAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, limit := range []struct {
		route string
		site  int
		field string
	}{
		{"replicatorDispatchRate", 0, "dispatchThrottlingRateInMsg"},
		{"publishRate", 1, "publishThrottlingRateInMsg"},
	} {
		t.Run(limit.route, func(t *testing.T) {
			sites := mesh(t, "east", "west")
			sites[limit.site].Do("POST", namespacePath+"/"+limit.route, object{limit.field: 10})
			c := subscribe(sites[1], "orders")
			p := sites[0].Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
			began := time.Now()
			var payloads []string
			for i := range 30 {
				payloads = append(payloads, strconv.Itoa(i))
				p.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payloads[i])}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
			}
			expect(t, c, payloads...)
			require.Greater(t, time.Since(began), 1500*time.Millisecond, "a second's worth passes at once, and the rest at the rate")

			send(t, p, "last")
			expect(t, c, "last")
		})
	}
}
