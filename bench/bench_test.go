package main

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"slices"
	"testing"
	"time"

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

func twoRounds() result {
	return result{Name: "node", Title: "1 < 2", Series: []series{
		{"geminga", "A", []sample{{Rate: 3000}, {Rate: 1000}}},
		{"other", "B", []sample{{Rate: 1000}, {Rate: 2000}}},
	}}
}

func TestRatiosAreTakenWithinRounds(t *testing.T) {
	held := twoRounds()
	require.Contains(t, held.table(), "| A | 2,000 (1,000–3,000) |  |\n| B | 1,500 (1,000–2,000) | 1.75 (0.50–3.00) |\n")
	held.AgainstFirst = true
	require.Contains(t, held.table(), "| 1.17 (0.33–2.00) |")
}

func TestAReportSurvivesJSONAndDrawsAsXML(t *testing.T) {
	saved := report{Machine: "m", Results: []result{twoRounds()}}
	text, err := json.Marshal(saved)
	require.NoError(t, err)
	var read report
	require.NoError(t, read.merge(text))
	require.NoError(t, read.merge(text))
	require.Equal(t, saved, read)
	require.ErrorContains(t, read.merge([]byte(`{"cases": [{"name": "x"}]}`)), "lacks rounds")

	svg, err := read.chart()
	require.NoError(t, err)
	var drawn struct {
		Texts []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &drawn))
	require.Equal(t, []string{"1 < 2", "A", "2,000", "B", "1,500"}, drawn.Texts)
}

func TestArrivalsCatchDisorderAndDuplicates(t *testing.T) {
	const keys = 8
	keyed := newArrivals(keys, true)
	for i := 1; i < keys; i++ {
		require.False(t, keyed.begunKeysHave(keys), "too many keys wait")
		require.NoError(t, keyed.add(i))
	}
	require.True(t, keyed.begunKeysHave(keys))
	require.False(t, keyed.begunKeysHave(keys+2))
	require.ErrorContains(t, keyed.add(keys), "in place of message 0")

	shared := newArrivals(2, false)
	require.NoError(t, shared.add(200))
	require.ErrorContains(t, shared.add(200), "twice")
}

func TestAStallCountsInEveryMessageThatItHeldUp(t *testing.T) {
	f, began := &flow{job: job{pace: time.Millisecond}}, time.Now()
	p50, p99 := f.latencies(began, slices.Repeat([]time.Time{began.Add(time.Second)}, 1000))
	require.InDelta(t, 451, p50, 0.01)
	require.InDelta(t, 892, p99, 0.01)
}

func TestCasesAndSystemsAreChosenByName(t *testing.T) {
	chosen, err := choose(contests(options{}), "node,cluster-1k", "rabbitmq")
	require.NoError(t, err)
	require.Len(t, chosen, 1)
	require.Equal(t, "node-100", chosen[0].name)

	_, err = choose(contests(options{}), "nod", "")
	require.ErrorContains(t, err, `-cases: "nod" is unknown`)
	_, err = choose(contests(options{}), "crowd", "rabbitmq")
	require.ErrorContains(t, err, "choose from geminga-exclusive")
}
