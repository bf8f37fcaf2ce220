package fault_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
)

func TestErrorMatchesOnlyItsKind(t *testing.T) {
	err := fault.New(fault.NotFound, "topic %q: create it first", "orders")

	require.EqualError(t, err, `topic "orders": create it first`)
	require.ErrorIs(t, fmt.Errorf("subscribe: %w", err), fault.NotFound)
	require.NotErrorIs(t, err, fault.SubscriptionNotFound)
}

func TestFromFindsAWrappedError(t *testing.T) {
	err := fault.New(fault.InUse, "close its consumers")

	require.Same(t, err, fault.From(fmt.Errorf("delete: %w", err)))
}

func TestFromCallsAnyOtherErrorInternal(t *testing.T) {
	got := fault.From(fmt.Errorf("read: %w", io.EOF))

	require.Equal(t, &fault.Error{Kind: fault.Internal, Text: "read: EOF"}, got)
}
