package gateway_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

const grantsPath = "/admin/v2/namespaces/public/default/permissions"

func withToken(token string, refreshes bool) *pb.Connect {
	return &pb.Connect{ProtocolVersion: 21, AuthMethod: "token", AuthData: []byte(token), Features: &pb.Features{AuthRefresh: refreshes}}
}

func greet(t *testing.T, n rig.Guarded, msg *pb.Connect) *client {
	c := dial(t, n.Node)
	c.write(encode(&pb.Command{Body: &pb.Command_Connect{Connect: msg}}))
	return c
}

func logIn(t *testing.T, n rig.Guarded, role string) *client {
	t.Helper()
	c := greet(t, n, withToken(n.Secret.Token(t, role), true))
	require.NotNil(t, c.next().GetConnected())
	return c
}

// logInBriefly returns a superuser whose token is about to expire.
func logInBriefly(t *testing.T, n rig.Guarded, refreshes bool) (c *client) {
	await(t, func() bool { // On a stalled machine it can expire on its way.
		c = greet(t, n, withToken(n.Secret.Sign(t, jwt.MapClaims{"sub": rig.Root, "exp": time.Now().Unix() + 1}), refreshes))
		return c.next().GetConnected() != nil
	})
	return c
}

func (c *client) expectTurnedAway(cause string) {
	c.t.Helper()
	frames := c.untilClosed()
	require.Len(c.t, frames, 1)
	require.Equal(c.t, pb.Code_CODE_AUTHENTICATION, frames[0].GetError().GetCode())
	require.Contains(c.t, frames[0].GetError().GetText(), cause)
}

func (c *client) answerChallenge(token string) {
	c.t.Helper()
	require.Equal(c.t, "token", c.next().GetAuthChallenge().GetCredentials().GetMethod())
	c.write(encode(&pb.Command{Body: &pb.Command_AuthResponse{AuthResponse: &pb.AuthExchange{
		Credentials: &pb.AuthData{Method: "token", Data: []byte(token)},
	}}}))
}

func TestAClientWithoutGoodCredentialsIsTurnedAway(t *testing.T) {
	t.Parallel()
	n := rig.StartGuarded(t)
	greet(t, n, &pb.Connect{}).expectTurnedAway("no credentials")
	greet(t, n, withToken(pki.NewSecret().Token(t, rig.Root), true)).expectTurnedAway("not signed")
	proxy := withToken(n.Secret.Token(t, rig.Root), true)
	proxy.OriginalPrincipal = "app"
	greet(t, n, proxy).expectTurnedAway("proxy")

	c := dial(t, n.Node)
	c.write(binary.BigEndian.AppendUint32(nil, gateway.MaxHello+1))
	require.Empty(t, c.untilClosed())
}

func TestCommandsNeedTheirGrants(t *testing.T) {
	t.Parallel()
	const refused = pb.Code_CODE_AUTHORIZATION
	n := rig.StartGuarded(t)
	c := logIn(t, n, "app")
	c.write(encode(&pb.Command{Body: &pb.Command_Lookup{Lookup: &pb.Lookup{Topic: topic}}}))
	require.Equal(t, refused, c.next().GetLookupResponse().GetCode())
	c.write(encode(&pb.Command{Body: &pb.Command_Partitions{Partitions: &pb.Partitions{Topic: topic}}}))
	require.Equal(t, refused, c.next().GetPartitionsResponse().GetCode())
	c.write(encode(&pb.Command{Body: &pb.Command_Topics{Topics: &pb.Topics{Namespace: "public/default", Request: c.request()}}}))
	c.expectError(c.lastRequest, refused)
	c.expectError(c.askProducer(&pb.Producer{}), refused)
	require.JSONEq(t, "[]", n.Must("GET", "/admin/v2/persistent/public/default", ""))

	n.Must("POST", topicPath+"/permissions/app", `["produce"]`)
	c.expectError(c.askProducer(&pb.Producer{Topic: "other"}), refused)
	c.expectError(c.askProducer(&pb.Producer{InitialSubscription: "early"}), refused)
	c.expectError(c.askSubscribe(&pb.Subscribe{}), refused)
	c.produce(&pb.Producer{}).publish("x")
}

func TestRevokingAGrantClosesItsClientsAlone(t *testing.T) {
	t.Parallel()
	n := rig.StartGuarded(t)
	n.Must("POST", grantsPath+"/app", `["produce", "consume"]`)
	c := logIn(t, n, "app").produce(&pb.Producer{}).subscribe(&pb.Subscribe{})

	n.Must("POST", grantsPath+"/app", `["produce"]`)
	require.NotNil(t, c.next().GetCloseConsumer())
	c.expectError(c.askSubscribe(&pb.Subscribe{}), pb.Code_CODE_AUTHORIZATION)
	c.publish("x")

	n.Must("POST", "/admin/v2/tenants/public", `{"adminRoles": ["owner"]}`)
	owner := logIn(t, n, "owner").produce(&pb.Producer{})
	n.Must("DELETE", grantsPath+"/app", "")
	c.expectProducerClosed()
	c.write(send(1, "lost"))
	c.expectNothing()
	owner.publish("y")

	n.Must("POST", "/admin/v2/tenants/public", `{"adminRoles": []}`)
	owner.expectProducerClosed()
	require.Contains(t, n.Must("GET", topicPath+"/internalStats", ""), `"entriesAddedCounter":2`)
}

func TestAnExpiredTokenIsReplacedOrEndsItsConnection(t *testing.T) {
	t.Parallel()
	n := rig.StartGuarded(t)
	c := logInBriefly(t, n, true)
	// The second challenge shows that the first answer was taken, and is timed too.
	c.answerChallenge(n.Secret.Sign(t, jwt.MapClaims{"sub": rig.Root, "exp": time.Now().Unix() + 2}))
	if f := c.next(); f.GetAuthChallenge() == nil { // It can expire on its way as well.
		require.Contains(t, f.GetError().GetText(), "expired")
	}
	logInBriefly(t, n, false).expectTurnedAway("no longer good")

	c = logInBriefly(t, n, true)
	c.answerChallenge(n.Secret.Token(t, "other"))
	c.expectTurnedAway("keeps its role")
}

func TestAConnectionOutlivesItsKeyOnlyWithANewToken(t *testing.T) {
	t.Parallel()
	n, fresh := rig.StartGuarded(t), pki.NewSecret()
	renewing, stale := logIn(t, n, rig.Root).produce(&pb.Producer{}), logIn(t, n, rig.Root)
	pki.Write(t, n.Config.Auth.TokenSecretFile, fresh)
	renewing.answerChallenge(fresh.Token(t, rig.Root))
	stale.answerChallenge(n.Secret.Token(t, rig.Root))
	stale.expectTurnedAway("not signed")
	renewing.publish("x")
}

// The node has room for two of these frames.
func TestSendersThatStopInALargeFrameGiveWay(t *testing.T) {
	t.Parallel()
	n := rig.Start(t, func(cfg *config.Config) { cfg.Node.Memory = 64 * mebibyte })
	large := send(0, strings.Repeat("x", 5*mebibyte))
	var stalled []*client
	for range 2 {
		c := connect(t, n).produce(&pb.Producer{})
		// No kernel buffers this much for a socket that has not been read, so the node is reading it.
		require.NoError(t, c.tcp().SetWriteBuffer(64<<10))
		c.write(large[:len(large)-1])
		stalled = append(stalled, c)
	}
	connect(t, n).produce(&pb.Producer{}).publish("small", strings.Repeat("x", 5*mebibyte))
	await(t, func() bool { return len(stats(n).Publishers) <= len(stalled) })
}
