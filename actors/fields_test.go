package actors

import (
	"context"
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/geminga-mq/geminga/internal/records"
)

func TestAPointersMarshallerIsCalledForStateAndEmits(t *testing.T) {
	type total struct{ Sum big.Int }
	p := testPlayer(t, Keyed[total]("a", On("in", func(_ context.Context, t *Turn[total], m Message[int64]) error {
		t.State.Sum.Add(&t.State.Sum, big.NewInt(m.Value))
		return t.Emit("out", m.Key, t.State)
	})))
	turn := turnOf("5")
	turn.State = p.play(t.Context(), turn, defaultMaxMessage, nil).State
	result := p.play(t.Context(), turn, defaultMaxMessage, nil)
	require.JSONEq(t, `{"Sum":10}`, string(result.State.GetData()))
	require.JSONEq(t, `{"Sum":10}`, string(result.Emits[0].Payload))

	_, err := encode(map[string]total{"k": {}})
	require.ErrorContains(t, err, "use *big.Int")
}

type writeOnly struct{ text string }

func (w writeOnly) MarshalText() ([]byte, error) { return []byte(w.text), nil }

func TestStateIsCheckedToAnyDepth(t *testing.T) {
	type (
		item   struct{ count int }
		number int
		inner  struct{ N int }
		tree   struct {
			inner
			Children map[string]*tree
			At       map[string]time.Time
			Sums     map[string][]big.Int
			Address  netip.Addr
			Raw      json.RawMessage
			Cache    item `json:"-"`
		}
	)
	_, err := newStateType(reflect.TypeOf(tree{inner: inner{N: 1}}))
	require.NoError(t, err)
	for cause, state := range map[string]any{
		"field count would be lost":    map[string]item{"k": {count: 1}},
		"in Items, its field count":    struct{ Items [][1]*item }{},
		"field number would be lost":   struct{ number }{number: 1},
		"field text would be lost":     []writeOnly{},
		"in Extra, what the interface": struct{ Extra map[string]any }{},
		"use *big.Int":                 map[string][1]big.Int{},
	} {
		_, err := newStateType(reflect.TypeOf(state))
		require.ErrorContains(t, err, cause)
	}
}

func TestStateThatJSONWouldNotGiveBackIsRefused(t *testing.T) {
	type (
		Billing  struct{ City string }
		Shipping struct{ City string }
		Chain    struct{ *Chain }
		hidden   struct{ N int }
	)
	for cause, state := range map[string]any{
		"Billing.City and Shipping.City": struct {
			Billing
			*Shipping
		}{},
		"Billing.City and Town": []struct {
			Billing
			Town string `json:"City,omitempty"`
		}{},
		"field hidden would be lost":  struct{ *hidden }{},
		"in Last, in Event, what the": struct{ Last *records.TopicEvent }{},
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := newStateType(reflect.TypeOf(state))
			require.ErrorContains(t, err, cause)
		})
	}
	for _, state := range []any{
		struct {
			Billing
			Shipping `json:"shipping"`
		}{},
		Chain{}, &records.TopicEvent{}, struct{ At *timestamppb.Timestamp }{}, struct{ Any *structpb.Value }{},
	} {
		_, err := newStateType(reflect.TypeOf(state))
		require.NoError(t, err)
	}
}
