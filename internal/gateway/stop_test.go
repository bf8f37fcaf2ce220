package gateway_test

import (
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestAGracefulStopConfirmsWhatWasSent(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t)
	idle, c := connect(t, n), connect(t, n).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	ids := c.publish("a")
	resume := disk.hold(func() { c.write(send(1, "b"), ack(&pb.Ack{Request: new(uint64(9))}, ids...)) })
	c.expectNothing()

	var stopping sync.WaitGroup
	defer stopping.Wait()
	defer resume()
	stopping.Go(n.Stop)
	require.Empty(t, idle.untilClosed())
	resume()

	var receipts, acks int
	for _, f := range c.untilClosed() {
		if f.GetReceipt().GetSequence() == 1 {
			receipts++
		} else if f.GetAckResponse().GetRequest() == 9 && f.GetAckResponse().Code == nil {
			acks++
		}
	}
	require.NoError(t, c.socket.Close())
	require.Equal(t, []int{1, 1}, []int{receipts, acks})
}

// Closing a socket that is still being written to resets it, and the reset
// discards the receipts that are on their way.
func TestAStopUnderLoadStoresExactlyWhatItConfirms(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	c := connect(t, n).produce(&pb.Producer{}).subscribe(&pb.Subscribe{})
	var running sync.WaitGroup
	defer running.Wait()
	defer c.socket.Close()
	running.Go(func() {
		for sequence := int64(0); ; sequence++ {
			if _, err := c.socket.Write(send(sequence, "x")); err != nil {
				return
			}
		}
	})
	c.expectReceipt(0)
	running.Go(n.Stop)

	confirmed := 1
	f, err := c.read()
	for ; err == nil; f, err = c.read() {
		require.EqualValues(t, confirmed, f.GetReceipt().GetSequence())
		confirmed++
	}
	require.ErrorIs(t, err, io.EOF)
	require.NoError(t, c.socket.Close())
	running.Wait()
	n.Start()
	require.Equal(t, confirmed, storedEntries(n))
}
