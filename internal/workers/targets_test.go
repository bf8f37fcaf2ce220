package workers

import (
	"log/slog"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/work"
)

// A worker that has more turns than room reads nothing until its results are read.
func TestARefusalDoesNotWaitForTheWorkerToRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		st := &stream{Service: &Service{log: slog.New(slog.DiscardHandler)}, conn: work.NewConn(near, 0), out: make(chan []byte, 2)}
		defer st.conn.Close()
		vetted := make(chan *work.Result, 1)
		go func() { vetted <- newTargets(st).vet(t.Context(), &work.Result{Done: 1, Timers: []*work.Timer{{}}}) }()
		synctest.Wait()
		require.Len(t, vetted, 1)
		require.True(t, (<-vetted).Failure.Declined)
	})
}
