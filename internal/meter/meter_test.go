package meter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var start = time.Unix(1_700_000_000, 0)

func TestZeroMeterReadsZero(t *testing.T) {
	var m Meter
	require.Zero(t, m.Read(start))
}

func TestBurstFadesFromTheRateButNotTheTotal(t *testing.T) {
	for after, rate := range map[time.Duration]float64{
		0:                10,
		10 * time.Second: 10,
		15 * time.Second: 5,
		20 * time.Second: 0,
		time.Hour:        0,
	} {
		var m Meter
		m.Add(start, 100, 800)

		want := Reading{Messages: 100, Bytes: 800, MessageRate: rate, ByteRate: 8 * rate, Last: start}
		require.Equal(t, want, m.Read(start.Add(after)), "after %s", after)
	}
}

func TestSteadyTrafficReadsAsItsRate(t *testing.T) {
	var m Meter
	for elapsed := time.Duration(0); elapsed < 5*window; elapsed += 100 * time.Millisecond {
		now := start.Add(elapsed)
		if elapsed >= window {
			require.InDelta(t, 50, m.Read(now).MessageRate, 1e-6, "after %s", elapsed)
		}
		m.Add(now, 5, 0)
	}
}

func TestClockThatStepsBackDoesNotInflateTheRate(t *testing.T) {
	var m Meter
	m.Add(start, 100, 0)
	m.Add(start.Add(window), 100, 0)

	require.InDelta(t, 20, m.Read(start.Add(-time.Hour)).MessageRate, 1e-6)
}

func TestReadingAgreesWithAListOfAllTraffic(t *testing.T) {
	type traffic struct {
		at       time.Time
		messages int64
	}
	rapid.Check(t, func(t *rapid.T) {
		var (
			m    Meter
			all  []traffic
			last time.Time
			now  = start
		)
		within := func(span time.Duration) (sum int64) {
			for _, past := range all {
				if now.Sub(past.at) < span {
					sum += past.messages
				}
			}
			return sum
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(0, 25_000).Draw(t, "ms")) * time.Millisecond)
			},
			"add": func(t *rapid.T) {
				n := rapid.Int64Range(0, 100).Draw(t, "messages")
				m.Add(now, n, 3*n)
				if n > 0 {
					all, last = append(all, traffic{now, n}), now
				}
			},
			"read": func(t *rapid.T) {
				got, total := m.Read(now), within(now.Sub(start)+1)
				require.Equal(t, total, got.Messages)
				require.Equal(t, 3*total, got.Bytes)
				require.Equal(t, last, got.Last)
				require.GreaterOrEqual(t, got.MessageRate, float64(within(1))/window.Seconds())
				require.LessOrEqual(t, got.MessageRate, float64(within(2*window))/window.Seconds())
			},
		})
	})
}
