package gateway_test

import (
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/test/pipes"
	"github.com/geminga-mq/geminga/test/pki"
)

const lobbyConnections = 5

// A lobby is a gateway with no topics behind it, in synctest's time.
type lobby struct {
	t             *testing.T
	plain, secure *pipes.Listener
	trusted       *tls.Config
	secret        pki.Secret
}

func inLobby(t *testing.T, test func(*testing.T, lobby)) {
	log := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", EngineMemory: 8 * mebibyte, Log: log})
	require.NoError(t, err)
	defer store.Close()
	synctest.Test(t, func(t *testing.T) {
		ca, system := pki.Authority(t), kit.NewSystem(log)
		defer system.Close()
		l, own := lobby{t, pipes.Listen(), pipes.Listen(), ca.Trusted(), pki.NewSecret()}, ca.Server(t)
		l.trusted.ServerName = "localhost"
		verifier, err := identity.Load(config.TLS{Cert: own.File, Key: own.KeyFile}, config.Auth{TokenSecretFile: pki.File(t, l.secret), TokenRoleClaim: "sub"}, log)
		require.NoError(t, err)
		g := gateway.Serve([]net.Listener{l.plain, tls.NewListener(l.secure, verifier.TLS())}, gateway.Config{
			Broker:         &broker.Broker{System: system, Catalog: catalog.New(system, store, nil)},
			MaxConnections: lobbyConnections, MaxMessageSize: mebibyte, KeepAlive: 30 * time.Second, Verifier: verifier, Log: log,
		})
		test(t, l)
		require.NoError(t, g.Close(t.Context()))
	})
}

func (l lobby) token(lifetime time.Duration) string {
	return l.secret.Sign(l.t, jwt.MapClaims{"sub": "app", "exp": time.Now().Add(lifetime).Unix()})
}

func (l lobby) hello(lifetime time.Duration) []byte {
	return encode(&pb.Command{Body: &pb.Command_Connect{Connect: withToken(l.token(lifetime), true)}})
}

func (l lobby) logIn(lifetime time.Duration) *client {
	c := &client{t: l.t, socket: l.plain.Dial()}
	c.write(l.hello(lifetime))
	require.NotNil(l.t, c.next().GetConnected())
	return c
}

func TestAHandshakeThatIsNotFinishedIsClosedOnTime(t *testing.T) {
	const pause = 3 * time.Second
	inLobby(t, func(t *testing.T, l lobby) {
		require.Equal(t, gateway.HandshakeTime, pipes.Trickle(l.plain.Dial(), nil, pause), "silence")
		require.Equal(t, gateway.HandshakeTime, pipes.Trickle(l.plain.Dial(), l.hello(time.Hour), pause), "a slow Connect")
		require.Equal(t, gateway.HandshakeTime, pipes.Trickle(l.secure.Dial(), []byte("\x16\x03\x01\x01\x00\x01"), pause), "a slow TLS record")

		conn := tls.Client(l.secure.Dial(), l.trusted)
		time.Sleep(pause)
		require.NoError(t, conn.HandshakeContext(t.Context()))
		require.Equal(t, gateway.HandshakeTime-pause, pipes.Trickle(conn, nil, pause), "TLS and Connect share the time")
	})
}

func TestAFrameThatIsNotFinishedIsClosedOnTime(t *testing.T) {
	inLobby(t, func(t *testing.T, l lobby) {
		for _, size := range []int{100, 200 << 10} { // The second needs room.
			c, frame := l.logIn(time.Hour), send(0, strings.Repeat("x", size))
			c.write(frame[:4])
			require.Equal(t, gateway.FrameTime, pipes.Trickle(c.socket, frame[4:], 7*time.Second), size)
		}
	})
}

func TestEachFrameHasATimeOfItsOwn(t *testing.T) {
	inLobby(t, func(t *testing.T, l lobby) {
		const pause = 7 * time.Second
		pongs := []byte(strings.Repeat(string(pong), 10))
		require.Greater(t, pipes.Trickle(l.logIn(time.Hour).socket, pongs, pause), time.Duration(len(pongs))*pause)
	})
}

func TestAClientThatDoesNotAnswerAChallengeIsClosedOnTime(t *testing.T) {
	const lifetime, grace = 5 * time.Second, 10 * time.Second
	inLobby(t, func(t *testing.T, l lobby) {
		c, began := l.logIn(lifetime), time.Now()
		require.NotNil(t, c.next().GetAuthChallenge())
		require.Equal(t, lifetime, time.Since(began))
		time.Sleep(grace - time.Second)
		c.expectNothing() // It is served meanwhile, and that is no answer.
		c.expectTurnedAway("were not replaced")
		require.Equal(t, lifetime+grace, time.Since(began))

		c = l.logIn(lifetime)
		c.answerChallenge(l.token(time.Hour))
		time.Sleep(2 * grace)
		c.expectNothing()
	})
}

func TestAConnectionPastTheLimitIsClosedUntilAnotherEnds(t *testing.T) {
	inLobby(t, func(t *testing.T, l lobby) {
		var clients []*client
		for range lobbyConnections {
			clients = append(clients, l.logIn(time.Hour))
		}
		require.Zero(t, pipes.Trickle(l.plain.Dial(), nil, 0))
		require.Zero(t, pipes.Trickle(l.secure.Dial(), nil, 0))
		clients[0].expectNothing()

		require.NoError(t, clients[0].socket.Close())
		synctest.Wait()
		l.logIn(time.Hour)
	})
}
