package gateway_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// It takes broker.Patience.
func TestAnUnsubscribeThatTimesOutEndsItsConsumer(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	c := connect(t, n).subscribe(&pb.Subscribe{})
	require.NoError(t, c.socket.SetDeadline(time.Now().Add(broker.Patience+rig.Patience)))
	resume := disk.hold(func() {
		c.write(encode(&pb.Command{Body: &pb.Command_Unsubscribe{Unsubscribe: &pb.Unsubscribe{Request: 12}}}))
	})
	require.NotNil(t, c.next().GetCloseConsumer())
	c.expectError(12, pb.Code_CODE_SERVICE_NOT_READY)
	resume()
	c.subscribe(&pb.Subscribe{}).expectSuccess(c.askCloseConsumer())
}
