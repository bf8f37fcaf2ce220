package coordinator

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/txn"
)

var commit = End{Number: 1, Commit: true}

// withOneTopic returns a rig whose first transaction has a topic.
func withOneTopic(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t)
	require.Equal(t, txn.ID{Coordinator: index, Number: 1}, r.ask(Begin{}))
	require.Nil(t, r.ask(Join{Number: 1, Participant: Participant{Incarnation: 7}}))
	r.serveAll()
	require.Equal(t, kit.Done{}, r.answer())
	return r
}

func (r *rig) refuses(request any, kind fault.Kind) {
	refusal, _ := r.ask(request).(*fault.Error)
	require.NotNil(r.t, refusal)
	require.ErrorIs(r.t, refusal, kind)
}

func TestACommitIsAnsweredOnceItsTopicsHaveItAndIsThenUnknown(t *testing.T) {
	r := withOneTopic(t)
	require.Nil(t, r.ask(commit))
	r.refuses(End{Number: 1}, fault.TxnEnded)
	r.refuses(Join{Number: 1}, fault.TxnEnded)
	r.serveAll()
	require.Equal(t, kit.Done{}, r.answer())
	r.refuses(commit, fault.TxnNotFound)
}

func TestACommitIsAnsweredThoughATopicIsOutOfReach(t *testing.T) {
	r := withOneTopic(t)
	require.Nil(t, r.ask(commit))
	r.now = r.now.Add(answerAfter)
	require.Equal(t, kit.Done{}, r.answer())
	r.now = r.now.Add(MaxTimeout)
	require.Equal(t, Committing, r.ask(Inspect{}).(Report).Transactions[0].Status)
}

func TestAClientHearsOfACommitWhoseAnswerACrashHasLost(t *testing.T) {
	r := withOneTopic(t)
	require.Nil(t, r.ask(commit))
	r.crash(0)
	r.start()
	r.settle()
	r.serveAll()
	require.Equal(t, Committed, r.ask(Inspect{}).(Report).Transactions[0].Status)
	require.Equal(t, kit.Done{}, r.ask(commit))
	r.refuses(commit, fault.TxnNotFound)
}

func TestACommitAfterTheDeadlineIsRefused(t *testing.T) {
	r := withOneTopic(t)
	r.now = r.now.Add(defaultTimeout)
	r.refuses(commit, fault.TxnEnded)
	require.False(t, r.calls[0].(conclude).request.Commit)
}

func TestOnlyItsRoleAndSuperusersUseATransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.ask(Begin{Role: "till"})
	r.ask(Begin{Role: "till"})
	r.refuses(Join{Number: 1, Caller: auth.Caller{Role: "clerk"}}, fault.Forbidden)
	r.refuses(End{Number: 1, Caller: auth.Caller{Role: "clerk"}}, fault.Forbidden)
	require.Equal(t, kit.Done{}, r.ask(End{Number: 1, Caller: auth.Caller{Role: "till"}}))
	require.Equal(t, kit.Done{}, r.ask(End{Number: 2, Caller: auth.Caller{Role: "root", Superuser: true}}))
}

func TestLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.refuses(Begin{Timeout: MaxTimeout + time.Millisecond}, fault.Invalid)
	for range maxOpen {
		r.handle(Begin{}, kit.PID{})
	}
	r.refuses(Begin{}, fault.Overloaded)
	for i := range uint64(maxAllParticipants) {
		r.core.record(joined(i/maxParticipants+1, Participant{Topic: fmt.Sprint(i)}))
	}
	r.refuses(Join{Number: 1}, fault.NotAllowed)
	r.refuses(Join{Number: maxOpen}, fault.Overloaded)
	r.ask(End{Number: 1})
	r.serveAll()
	r.answer()
	require.IsType(t, txn.ID{}, r.ask(Begin{}))
	require.Nil(t, r.ask(Join{Number: maxOpen}))
}
