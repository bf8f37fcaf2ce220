//go:build process

package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func TestKillEachNodeAndThenAll(t *testing.T) {
	t.Parallel()
	f := found(t, 3, nil)
	l := f.load(4)
	for _, n := range f.Nodes {
		f.awaitSafeToStop(n)
		f.kill(n)
		l.resumes()
		f.startAll()
	}
	for range 2 {
		f.say("kill all")
		f.must(f.Kill())
		f.startAll()
		l.resumes()
	}
	l.audit()
}

func TestAnOwnerThatWakesAfter20SecondsUndoesNothing(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	bundle := f.settled()[0]
	owner := f.Node(bundle.Owner)
	f.awaitSafeToStop(owner)
	f.must(owner.Pause())
	wake := time.After(20 * time.Second)
	l.resumes()
	<-wake
	f.must(owner.Resume())
	l.resumes()
	f.awaitSafeToStop(f.other(owner))
	f.move(bundle, owner)
	l.audit()
}

func TestTheRetryOfAFailedWriteIsNoDuplicate(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	owner := f.Node(f.settled()[0].Owner)
	second := f.other(owner)
	others := []*nodeproc.Node{second, f.other(owner, second)}
	for _, n := range others {
		f.must(n.Pause())
	}
	l.confirmsNothingFor(10 * time.Second)
	for _, n := range others {
		f.must(n.Resume())
	}
	l.resumes()
	l.restartInTurn()
	l.audit()
}

// The load fails its test if any send fails.
func TestARollingRestartFailsNoSend(t *testing.T) {
	t.Parallel()
	l := found(t, 4, nil).load(6)
	l.restartInTurn()
	l.audit()
}

func (l *load) restartInTurn() {
	for _, n := range l.Nodes {
		l.awaitSafeToStop(n)
		l.say("stop %s", n.Name())
		l.must(n.Stop())
		l.resumes()
		l.startAll()
	}
}

func (l *load) confirmsNothingFor(outage time.Duration) {
	l.t.Helper()
	before := l.counts()
	time.Sleep(outage)
	l.must(l.each(func(i int, w *flow) bool { return w.confirmed <= before[i] })())
}

// It may be about to subscribe again, and would drop what it had been sent.
func TestAGoConsumerGetsNothingAtOnceAfterANodeHasGoneDown(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(1)
	f.awaitSafeToStop(f.Nodes[0])
	f.must(f.Nodes[0].Stop())
	l.resumes()
	client := f.client(f.other().URL())
	defer client.Close()

	began := time.Now()
	consumer, err := client.Subscribe(subscription(topicName(0), untouched))
	f.must(err)
	_, err = consumer.Receive(t.Context())
	f.must(err)
	require.GreaterOrEqual(t, time.Since(began), 250*time.Millisecond)
	consumer.Close()
	l.audit()
}

func TestABundleIsFirstUsedWhileANodeIsDown(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	absent := f.Nodes[2]
	f.awaitSafeToStop(absent)
	f.kill(absent)
	l := f.load(3)
	f.startAll()
	for _, b := range f.settled() {
		f.move(b, absent)
	}
	f.awaitSafeToStop(f.Nodes[0])
	f.kill(f.Nodes[0])
	l.audit()
}

func TestARelayCarriesItsClientsThroughAFailover(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nodeproc.Settings{"listen.relay": true})
	relay := f.Nodes[0]
	l := f.loadAt(relay.URL(), 2)
	for _, owner := range f.Nodes[1:] {
		f.move(f.settled()[0], owner)
		l.resumes()
		f.awaitSafeToStop(owner)
		f.kill(owner)
		l.resumes()
		f.startAll()
	}
	l.audit()
}
