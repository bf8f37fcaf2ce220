package geo

import (
	"context"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestAConnectionEndsOnlyOnceItsPingsGoUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const answered = 10
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			for frames, n := wire.NewReader(far, maxAnswer), 0; ; n++ {
				if _, err := frames.Next(); err != nil {
					return
				}
				if n < answered {
					_, _ = far.Write(wire.AppendCommand(nil, &pb.Command{Body: &pb.Command_Pong{Pong: &pb.Empty{}}}))
				}
			}
		}()
		began := time.Now()
		c := &conn{socket: near, used: began}
		c.alive, c.fail = context.WithCancelCause(t.Context())
		go c.keepAlive()
		require.ErrorIs(t, c.read(wire.NewReader(near, maxAnswer)), os.ErrDeadlineExceeded)
		require.Equal(t, answered*pingEvery+maxSilence, time.Since(began))
	})
}
