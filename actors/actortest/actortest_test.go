package actortest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/actors/actortest"
)

func TestACrashRunsTheHandlerTwiceAndCommitsOnce(t *testing.T) {
	var runs []string
	sums := actors.Keyed[int]("sums", actors.On("in", func(_ context.Context, t *actors.Turn[int], m actors.Message[int]) error {
		runs = append(runs, m.IdempotencyKey)
		t.State += m.Value
		return t.EmitMessage("out", actors.Message[any]{Key: m.Key, Value: t.State, EventTime: t.Now(), Properties: map[string]string{"a": "b"}})
	}))
	h := actortest.New(t, sums)
	h.Crash()
	h.Send("in", "k", 2)
	require.NoError(t, actors.NewProducer[int](h.System(), "in").Send(t.Context(), "k", 3))

	require.Len(t, runs, 3)
	require.Equal(t, runs[0], runs[1])
	require.NotEqual(t, runs[1], runs[2])
	require.Equal(t, []int{2, 5}, actortest.Values[int](h, "out"))
	require.Equal(t, actors.Message[int]{
		Value: 2, Key: "k", Properties: map[string]string{"a": "b"}, EventTime: h.Now(), PublishTime: h.Now(), Topic: "persistent://public/default/out",
	}, actortest.Messages[int](h, "out")[0])
}

func TestARetryHoldsOnlyItsKey(t *testing.T) {
	var handled []string
	h := actortest.New(t)
	h.Send("b", "held", "first")
	h.Send("a", "held", "second")
	h.Send("a", "", "keyless first")
	h.Send("a", "", "keyless")
	h.Deploy(actors.Consumer("c", actors.Handle("^[ab]", func(_ context.Context, m actors.Message[string]) error {
		if strings.HasSuffix(m.Value, "first") && m.Attempt == 1 {
			return errors.New("not yet")
		}
		handled = append(handled, m.Value)
		return nil
	})))
	require.Equal(t, []string{"keyless"}, handled)
	h.Advance(time.Second)
	require.Equal(t, []string{"keyless", "first", "second", "keyless first"}, handled)
}

// complaints keeps the errors that would fail a test.
type complaints struct {
	testing.TB
	errors []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.errors = append(c.errors, fmt.Sprintf(format, args...))
}

func TestACycleFailsTheTest(t *testing.T) {
	c := &complaints{TB: t}
	h := actortest.New(c, actors.Keyed[string]("echo", actors.On("in", func(_ context.Context, t *actors.Turn[string], m actors.Message[string]) error {
		return t.Emit("in", m.Key, m.Value)
	})))
	h.Send("in", "k", "again")
	require.Len(t, c.errors, 1)
	require.Contains(t, c.errors[0], "feeding each other")
}

func TestFromLatestSkipsOnlyWhatCameBeforeAnInputWasNew(t *testing.T) {
	var seen []string
	reader := func(topic string) actors.Actor {
		return actors.Consumer("c", actors.FromLatest(), actors.Handle(topic, func(_ context.Context, m actors.Message[string]) error {
			seen = append(seen, m.Value)
			return nil
		}))
	}
	h := actortest.New(t, reader("a"))
	h.Send("b", "k", "before")
	h.Deploy(reader("b"))
	h.Send("b", "k", "after")
	h.Send("a", "k", "between")
	h.Deploy(reader("a"))
	require.Equal(t, []string{"after", "between"}, seen)
}
