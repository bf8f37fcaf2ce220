package sturdy

import (
	"context"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

// A failing producer calls fail in place of each method.
type failing struct {
	pulsar.Producer
	fail func()
}

func (f failing) Send(context.Context, *pulsar.ProducerMessage) (pulsar.MessageID, error) {
	f.fail()
	return nil, nil
}

func (f failing) SendAsync(context.Context, *pulsar.ProducerMessage, func(pulsar.MessageID, *pulsar.ProducerMessage, error)) {
	f.fail()
}

func (f failing) Close() { f.fail() }

func TestASendThatMeetsACloseFails(t *testing.T) {
	queue := make(chan struct{})
	close(queue)
	p := producer{failing{fail: func() { queue <- struct{}{} }}}

	_, err := p.Send(t.Context(), nil)
	require.ErrorIs(t, err, pulsar.ErrProducerClosed)
	var outcomes []error
	p.SendAsync(t.Context(), nil, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { outcomes = append(outcomes, err) })
	require.Equal(t, []error{pulsar.ErrProducerClosed}, outcomes)
	require.NotPanics(t, p.Close)
}

func TestAnyOtherPanicGoesOn(t *testing.T) {
	p := producer{failing{fail: func() { panic("a schema's bug") }}}
	require.PanicsWithValue(t, "a schema's bug", func() { _, _ = p.Send(t.Context(), nil) })
}
