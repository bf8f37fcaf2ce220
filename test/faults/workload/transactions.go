package workload

import (
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/test/faults/history"
)

const (
	// The Go client cannot abort after a failure, and until transactionTime has passed
	// such a transaction holds its topics back.
	transactionTime = 10 * time.Second
	// sendTime is what ends a send that is refused, since the client does not.
	sendTime   = 3 * time.Second
	abortEvery = 3
)

type transaction struct {
	pulsar.Transaction
	number int
}

func (w *Workload) startTeller() error {
	var sides []*sender
	for _, topic := range []string{debits, credits} {
		// A batch would keep the id of an earlier transaction.
		s, err := w.newSender(pulsar.ProducerOptions{Topic: topic, Name: "teller-" + topic, DisableBatching: true, SendTimeout: sendTime})
		if err != nil {
			return err
		}
		sides = append(sides, s)
	}
	number := 0
	w.senders.Go(func() {
		w.every(0.02, func() {
			number++
			if err := w.transfer(number, sides); err != nil {
				w.failed("", history.Message{}, number, err)
			}
		})
	})
	return nil
}

func (w *Workload) transfer(number int, sides []*sender) error {
	begun, err := w.client.NewTransaction(transactionTime)
	if err != nil {
		return err
	}
	x, receipts := &transaction{begun, number}, make(chan error, len(sides))
	for _, s := range sides {
		s.send(anyKey(), x, func(err error) { receipts <- err })
	}
	for range sides {
		err = errors.Join(err, <-receipts)
	}
	if err != nil {
		return err
	}
	end, outcome := x.Abort, history.Aborted
	if number%abortEvery != 0 {
		w.History.Record(history.Event{Kind: history.Committing, Txn: number})
		end, outcome = x.Commit, history.Committed
	}
	if err := end(w.closed); err != nil {
		return err
	}
	w.History.Record(history.Event{Kind: outcome, Txn: number})
	return nil
}
