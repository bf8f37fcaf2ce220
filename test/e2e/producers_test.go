package e2e

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

type ownership struct {
	TopicEpoch, WaitingPublishers int
}

func (f fixture) ownership() ownership { return rig.Get[ownership](f.Clients, path(orders)+"/stats") }

// attach asks for a producer on a new connection. The Go client can neither
// fence nor show an epoch.
func (f fixture) attach(name string, access pb.Producer_Access, epoch *uint64) (*socket, *pb.Command) {
	s := f.dial()
	return s, s.ask(&pb.Command{Body: &pb.Command_Producer{Producer: &pb.Producer{Topic: orders, Name: name, Access: access, TopicEpoch: epoch}}})
}

func TestAnExclusiveProducerKeepsOthersOut(t *testing.T) {
	f := start(t)
	exclusive := pulsar.ProducerOptions{Topic: orders, ProducerAccessMode: pulsar.ProducerAccessModeExclusive}
	holder := f.producer(exclusive)

	f.Restart()
	f.until("the holder is back", func() bool { return len(f.stats(orders).Publishers) == 1 })
	_, err := f.Client().CreateProducer(exclusive)
	require.ErrorContains(t, err, "ProducerFenced")
	_, err = f.Client().CreateProducer(pulsar.ProducerOptions{Topic: orders})
	require.ErrorContains(t, err, "holds it exclusively")
	require.Zero(t, f.ownership().TopicEpoch)

	holder.Close()
	f.send(f.producer(exclusive), 0)
	require.Equal(t, 1, f.ownership().TopicEpoch)
}

func TestWaitingProducersTakeTurns(t *testing.T) {
	f := start(t)
	holder := f.producer(pulsar.ProducerOptions{ProducerAccessMode: pulsar.ProducerAccessModeWaitForExclusive})
	second, queued := f.attach("second", pb.Producer_ACCESS_WAIT, nil)
	require.Equal(t, new(false), queued.GetProducerSuccess().Ready)
	third, _ := f.attach("third", pb.Producer_ACCESS_WAIT, nil)
	require.Equal(t, 2, f.ownership().WaitingPublishers)

	holder.Close()
	require.EqualValues(t, 1, second.answer().GetProducerSuccess().GetTopicEpoch())
	require.NoError(t, second.conn.Close())
	require.EqualValues(t, 2, third.answer().GetProducerSuccess().GetTopicEpoch())
}

func TestAFencedProducerStaysOutAfterARestart(t *testing.T) {
	f := start(t)
	old, granted := f.attach("old", pb.Producer_ACCESS_EXCLUSIVE, nil)
	oldEpoch := granted.GetProducerSuccess().TopicEpoch
	holder, granted := f.attach("new", pb.Producer_ACCESS_FENCE, nil)
	newEpoch := granted.GetProducerSuccess().TopicEpoch
	require.Greater(t, *newEpoch, *oldEpoch)
	require.NotNil(t, old.answer().GetCloseProducer())
	require.NoError(t, errors.Join(old.conn.Close(), holder.conn.Close()))

	f.Restart()
	for _, access := range []pb.Producer_Access{pb.Producer_ACCESS_EXCLUSIVE, pb.Producer_ACCESS_WAIT, pb.Producer_ACCESS_FENCE} {
		_, refusal := f.attach("old", access, oldEpoch)
		require.Equal(t, pb.Code_CODE_PRODUCER_FENCED, refusal.GetError().GetCode(), access)
	}
	_, granted = f.attach("new", pb.Producer_ACCESS_FENCE, newEpoch)
	require.Equal(t, newEpoch, granted.GetProducerSuccess().TopicEpoch)
}

func TestTheSendsOfAFencedProducerFail(t *testing.T) {
	f := start(t)
	old := f.doomedProducer(pulsar.ProducerAccessModeExclusive)
	f.send(old, 0)
	f.attach("new", pb.Producer_ACCESS_FENCE, nil)
	old.requireGivenUp(1)
	require.Equal(t, []int{1}, f.ledgers())
}

func TestDuplicatesAreDroppedAcrossARestart(t *testing.T) {
	f := start(t, deduplicating)
	numbered := func(n int) *pulsar.ProducerMessage {
		msg := message(n)
		msg.SequenceID = new(int64(n))
		return msg
	}
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{Name: "till"})
	f.sendAs(p, numbered, 0, 1, 2)
	p.Close()

	f.Restart()
	f.sendAs(f.producer(pulsar.ProducerOptions{Name: "till"}), numbered, 1, 2, 3)
	f.sendAs(f.producer(pulsar.ProducerOptions{Name: "another"}), numbered, 0)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 0, 1, 2, 3, 0)
}

func TestANamedProducerContinuesAfterItsLastBatch(t *testing.T) {
	f := start(t, deduplicating)
	f.createSubscription(orders, billing)
	for _, first := range []int{0, 10, 20} {
		p := f.Producer(pulsar.ProducerOptions{Topic: orders, Name: "till"})
		f.send(p, span(first, first+10)...)
		p.Close()
		f.Do(http.MethodPut, path(orders)+"/unload", nil)
	}
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(0, 30)...)
}

// The client's request to come back overtakes the sends that it has queued.
func TestAnUnloadAmidALongQueueOfSendsLosesNone(t *testing.T) {
	f := start(t, deduplicating)
	f.createSubscription(orders, billing)
	const sent = 400
	p, payload, confirmed := f.producer(pulsar.ProducerOptions{Name: "till", SendTimeout: -1}), make([]byte, 100<<10), make(chan error, sent)
	go func() {
		for range sent {
			p.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { confirmed <- err })
		}
	}()
	for n, ctx := 0, patient(t); n < sent; n++ {
		select {
		case err := <-confirmed:
			require.NoError(t, err)
		case <-ctx.Done():
			require.Fail(t, "a send has no answer")
		}
		if n == 20 {
			f.Do(http.MethodPut, path(orders)+"/unload", nil)
		}
	}
	require.EqualValues(t, sent, f.internals(orders).NumberOfEntries)
}

func TestTheLogTellsOfSequenceIDsThatGoBack(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer file.Close()
	f := fixture{rig.New(t), t}
	f.Config.Broker.Deduplication, f.Log = true, slog.New(slog.NewTextHandler(file, nil))
	f.Start()
	warningsAfter := func(sequences ...int) int {
		p := f.producer(pulsar.ProducerOptions{Name: "till"})
		defer p.Close()
		f.sendAs(p, func(n int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{SequenceID: new(int64(n))} }, sequences...)
		log, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		return strings.Count(string(log), "sequence ids have gone back")
	}
	require.Zero(t, warningsAfter(1, 2))
	require.Zero(t, warningsAfter(1, 2, 3), "those were repeats")
	require.Equal(t, 1, warningsAfter(6, 5, 4))
}
