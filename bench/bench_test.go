package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheckAcceptsOnlyTheExpectedMessage(t *testing.T) {
	load, err := newWorkload(64, 10, 1)
	require.NoError(t, err)
	require.NoError(t, load.check(3, load.message(3)))
	require.ErrorContains(t, load.check(3, load.message(4)), "in place of")
	require.ErrorContains(t, load.check(3, load.message(3)[:63]), "63 bytes")

	damaged := load.message(3)
	damaged[63]++
	require.ErrorContains(t, load.check(3, damaged), "damaged")
}

func TestReceiptsSettleOnTheLastConfirmationOrTheFirstFailure(t *testing.T) {
	r := newReceipts(2)
	r.record(nil)
	require.False(t, r.settled())
	r.record(nil)
	require.NoError(t, r.wait(t.Context()))

	refused := errors.New("refused")
	r = newReceipts(2)
	r.record(refused)
	r.record(nil)
	require.ErrorIs(t, r.wait(t.Context()), refused)
}

func TestRatiosAreTakenWithinRounds(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeTable(&out, []series{
		{"a", []sample{{rate: 300}, {rate: 100}}},
		{"b", []sample{{rate: 100}, {rate: 200}}},
	}))
	require.Contains(t, strings.Join(strings.Fields(out.String()), " "),
		"rate, messages/s 200 (100–300) 150 (100–200) 1.75 (0.50–3.00)")
}
