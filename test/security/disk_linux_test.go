//go:build process

package security

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

// A tally sends numbered messages, and remembers which were confirmed.
type tally struct {
	rig.Clients
	producer  pulsar.Producer
	next      int
	confirmed []string
}

func newTally(t *testing.T, n *nodeproc.Node) *tally {
	clients := rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}
	clients.Do("PUT", "/admin/v2/persistent/public/default/money/subscription/audit", nil)
	return &tally{Clients: clients, producer: clients.Producer(pulsar.ProducerOptions{Topic: "money", SendTimeout: 3 * time.Second})}
}

func (y *tally) send() error {
	y.next++
	_, err := y.producer.Send(y.T.Context(), &pulsar.ProducerMessage{Key: strconv.Itoa(y.next), Payload: make([]byte, 10<<10)})
	if err == nil {
		y.confirmed = append(y.confirmed, strconv.Itoa(y.next))
	}
	return err
}

func (y *tally) sendMore(t *testing.T) {
	want := len(y.confirmed) + 20
	await(t, "sends to be confirmed", func() bool { return y.send() == nil && len(y.confirmed) == want })
}

// audit reads all that was confirmed, in order. What was not may be there too.
func (y *tally) audit(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	consumer := y.Consumer(pulsar.ConsumerOptions{Topic: "money", SubscriptionName: "audit"})
	defer consumer.Close()
	for missing := y.confirmed; len(missing) > 0; {
		msg, err := consumer.Receive(ctx)
		require.NoError(t, err, "message %s is lost", missing[0])
		if msg.Key() == missing[0] {
			missing = missing[1:]
		}
	}
}

func TestADiskThatFillsRefusesSendsUntilThereIsRoom(t *testing.T) {
	withOwnMounts(t, func() {
		n := startOnSmallDisk(t, nodeproc.Settings{"node.memory": "64MiB", "node.min_free_disk": fmt.Sprint(smallDisk/2, "MiB")})
		y := newTally(t, n)
		y.sendMore(t)

		require.NoError(t, os.WriteFile(ballastOf(n), make([]byte, smallDisk/2*mebibyte), 0o600))
		await(t, "a refusal", func() bool { return errors.Is(y.send(), pulsar.ErrProducerBlockedQuotaExceeded) })
		y.audit(t)

		require.NoError(t, os.Remove(ballastOf(n)))
		y.sendMore(t)
		y.audit(t)
	})
}

// A limit of zero on the size of its files fails a node's writes as a disk with no room does.
func TestAWriteThatFailsIsNotConfirmedAndLosesNothing(t *testing.T) {
	n := nodeproc.StartForTest(t, nil)
	y := newTally(t, n)
	y.sendMore(t)

	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(n.PID()), syscall.RLIMIT_FSIZE, uintptr(unsafe.Pointer(&syscall.Rlimit{})), 0, 0, 0)
	require.Zero(t, errno)
	require.Error(t, y.send())
	t.Log("ending the node:", n.Kill())

	require.NoError(t, n.Restart(t.Context()))
	y.sendMore(t)
	y.audit(t)
}
