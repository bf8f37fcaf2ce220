package mesh

import (
	"log/slog"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheServersOwnWritesCanFindTheDiskFull(t *testing.T) {
	ring, err := NewKeyring([][]byte{[]byte("a secret of some length")})
	require.NoError(t, err)
	e, err := embed(NATSConfig{
		Name: "a", Host: "127.0.0.1", Advertise: "127.0.0.1", Keys: func() Keyring { return ring }, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	defer e.close()
	r := e.current.Load()

	_, err = nats.Connect(r.ClientURL(), nats.Timeout(startTime), nats.Name(syscall.ENOSPC.Error()), nats.UserInfo("JetStream out of room", "wrong"))
	require.ErrorIs(t, err, nats.ErrAuthorization)
	require.False(t, r.log.starved.Load())

	r.Errorf("Critical write error: %v", syscall.ENOSPC)
	require.True(t, r.log.starved.Load())
}
