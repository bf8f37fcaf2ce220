package actors_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/actors/actortest"
)

func TestAFailedAttemptLeavesItsMessageAsItCame(t *testing.T) {
	t.Parallel()
	f := start(t)
	require.NoError(t, actors.NewProducer[string](f.sys, "in").SendMessages(t.Context(),
		actors.Message[string]{Key: "k", Value: "abc", Properties: map[string]string{"cipher": "shift"}}))
	seen := make(chan string, 3)
	f.run(actors.Consumer("c", quickRetries, actors.Handle("in", func(_ context.Context, m actors.Message[[]byte]) error {
		seen <- m.Properties["cipher"] + " " + string(m.Value)
		m.Value[0]++
		delete(m.Properties, "cipher")
		return errors.New("no")
	})))
	for range cap(seen) {
		require.Equal(t, "shift abc", take(t, seen))
	}
	letter := take(t, f.read("in-c-DLQ"))
	require.Equal(t, "shift abc", letter.Properties()["cipher"]+" "+string(letter.Payload()))
}

type codedError struct{ code string }

func (e *codedError) Error() string { return e.code }

func TestAnErrorThatPanicsIsAFailedAttempt(t *testing.T) {
	var none *codedError
	h := actortest.New(t, actors.Keyed[int]("a", actors.Retry(actors.Backoff{Attempts: 1}),
		actors.On("in", func(context.Context, *actors.Turn[int], actors.Message[int]) error { return none })))
	require.NotPanics(t, func() { h.Send("in", "k", 1) })
	require.Contains(t, actortest.Messages[int](h, "in-a-DLQ")[0].Properties["DLQ_CAUSE"], "nil pointer")
}
