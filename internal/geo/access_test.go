package geo_test

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/geo"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

const plugins = "org.apache.pulsar.client.impl.auth.Authentication"

func TestAClusterProvesItselfOverTLSAndKeepsItsSecret(t *testing.T) {
	t.Parallel()
	authority := pki.Authority(t)
	server, client := authority.Server(t, "127.0.0.1"), authority.Client(t, "east", time.Hour)
	east, west := rig.Start(t, named("east")), rig.StartGuarded(t, named("west"), func(c *config.Config) {
		c.TLS.Cert, c.TLS.Key, c.TLS.ClientCA = server.File, server.KeyFile, authority.File
	})
	west.Must("POST", namespacePath+"/permissions/east", `["produce", "consume"]`)
	token := west.Secret.Token(t, "east")
	remote := object{"brokerServiceUrlTls": west.TLSURL, "authenticationPlugin": plugins + "Token", "authenticationParameters": "token:" + token}
	east.Do("PUT", "/admin/v2/clusters/west", remote)
	east.Do("POST", "/admin/v2/tenants/public", object{"allowedClusters": []string{"west"}})
	east.Do("POST", namespacePath+"/replication", []string{"east", "west"})
	publish(t, east, "orders", "a")
	awaitState := func(cause string) {
		t.Helper()
		await(t, "the replicator's state is "+cause, func() bool {
			r := stats(east).Replication["west"]
			return strings.Contains(r.BlockedBy, cause) && (r.Backlog == 0) == (cause == "")
		})
	}
	change := func(key string, value any) {
		shown := rig.Get[object](east.Clients, "/admin/v2/clusters/west")
		require.Equal(t, geo.Hidden, shown["authenticationParameters"])
		shown[key] = value
		east.Do("POST", "/admin/v2/clusters/west", shown)
	}
	awaitState("certificate")
	change("brokerClientTrustCertsFilePath", authority.File)
	awaitState("needs an admin of tenant public")
	west.Must("POST", "/admin/v2/tenants/public", `{"adminRoles": ["east"]}`)
	awaitState("")

	change("authenticationParameters", "file://"+server.KeyFile)
	await(t, "the old connection is closed", func() bool {
		return !strings.Contains(string(east.Do("GET", topicsPath+"orders/stats", nil)), "outboundConnection")
	})
	publish(t, east, "orders", "b")
	awaitState("holds no token")
	require.NotContains(t, stats(east).Replication["west"].BlockedBy, server.KeyFile)
	change("authenticationParameters", "file://"+pki.File(t, []byte(token+"\n")))
	awaitState("")

	remote["brokerClientTrustCertsFilePath"], remote["authenticationPlugin"] = authority.File, plugins+"Tls"
	remote["authenticationParameters"] = "tlsCertFile:" + client.File + ",tlsKeyFile:" + client.KeyFile
	east.Do("POST", "/admin/v2/clusters/west", remote)
	publish(t, east, "orders", "c")
	awaitState("")
	require.Contains(t, west.Must("GET", topicsPath+"orders/stats", ""), `"msgInCount":3`)
}

func TestNoTokenGoesInTheClearWhereTLSIsRequired(t *testing.T) {
	t.Parallel()
	server := pki.Authority(t).Server(t, "127.0.0.1")
	east := rig.Start(t, named("east"), func(c *config.Config) { c.TLS.Cert, c.TLS.Key, c.TLS.Required = server.File, server.KeyFile, true })
	remote := object{"brokerServiceUrl": east.URL, "brokerServiceUrlTls": east.TLSURL, "authenticationPlugin": plugins + "Token", "authenticationParameters": "token:a.b.c"}
	status, answer := east.Call("PUT", "/admin/v2/clusters/west", remote)
	require.Equal(t, http.StatusPreconditionFailed, status)
	require.Contains(t, string(answer), "in the clear")
	remote["brokerClientTlsEnabled"] = true
	east.Do("PUT", "/admin/v2/clusters/west", remote)
}

// A socket speaks the protocol by hand, as no client library would.
type socket struct {
	t      *testing.T
	conn   net.Conn
	frames *wire.Reader
}

func connect(t *testing.T, url, token string) socket {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "pulsar://"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close()) })
	require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	s := socket{t, conn, wire.NewReader(conn, 1<<20)}
	hello := &pb.Connect{ProtocolVersion: 21, AuthMethod: "token", AuthData: []byte(token)}
	require.NotNil(t, s.ask(&pb.Command{Body: &pb.Command_Connect{Connect: hello}}).GetConnected())
	return s
}

func (s socket) ask(command *pb.Command) *pb.Command {
	return s.exchange(wire.AppendCommand(nil, command))
}

func (s socket) exchange(frames []byte) *pb.Command {
	_, err := s.conn.Write(frames)
	require.NoError(s.t, err)
	for {
		frame, err := s.frames.Next()
		if require.NoError(s.t, err); frame.Command.GetPing() == nil {
			return frame.Command
		}
	}
}

func TestAProducerCannotSpeakForAnotherCluster(t *testing.T) {
	t.Parallel()
	west := rig.StartGuarded(t, named("west"))
	west.Must("POST", namespacePath+"/permissions/writer", `["produce", "consume"]`)
	s := connect(t, west.URL, west.Secret.Token(t, "writer"))
	produce := func(p *pb.Producer) *pb.Command {
		p.Topic = "orders"
		return s.ask(&pb.Command{Body: &pb.Command_Producer{Producer: p}})
	}
	as := &pb.Replicator{From: "east", To: "west"}
	require.Equal(t, pb.Code_CODE_AUTHORIZATION, produce(&pb.Producer{Replicator: as}).GetError().GetCode())
	require.Equal(t, pb.Code_CODE_NOT_ALLOWED, produce(&pb.Producer{Name: "pulsar.repl.east"}).GetError().GetCode())
	for _, share := range []*pb.Share{
		{Subject: &pb.Share_SharedProgress{SharedProgress: &pb.SharedProgress{Topic: "orders", Subscription: "s"}}},
		{Subject: &pb.Share_SharedTopic{SharedTopic: &pb.SharedTopic{Name: "orders", Partitions: 2}}},
		{Subject: &pb.Share_SharedTenant{SharedTenant: &pb.SharedTenant{Name: "public", AdminRoles: []string{"writer"}}}},
		{Subject: &pb.Share_SharedNamespace{SharedNamespace: &pb.SharedNamespace{Name: "public/default"}}},
	} {
		share.From, share.To = "east", "west"
		require.Equal(t, pb.Code_CODE_AUTHORIZATION, s.ask(&pb.Command{Body: &pb.Command_Share{Share: share}}).GetError().GetCode())
	}

	// A send that looks like a replicator's moves no mark, and keeps no origin.
	require.NotNil(t, produce(&pb.Producer{}).GetProducerSuccess())
	_, data := wire.Compose("p", 0, wire.Single{Payload: []byte("posed")})
	posed, err := wire.AppendCopy(nil, wire.Copy{From: "east", ID: entry.ID{Ledger: 1 << 50}, Messages: 1, Data: data})
	require.NoError(t, err)
	require.NotNil(t, s.exchange(posed).GetReceipt())
	s = connect(t, west.URL, west.Secret.Token(t, rig.Root))
	require.EqualValues(t, -1, produce(&pb.Producer{Replicator: as}).GetProducerSuccess().GetMark().GetLedger())
	progress := &pb.SharedProgress{Topic: "orders", Subscription: "s", Acked: []*pb.Mark{{Cluster: "east", Ledger: 1 << 51}}}
	share := &pb.Share{From: "east", To: "west", Subject: &pb.Share_SharedProgress{SharedProgress: progress}}
	require.NotNil(t, s.ask(&pb.Command{Body: &pb.Command_Share{Share: share}}).GetSuccess())
	require.Contains(t, west.Must("GET", topicsPath+"orders/stats", ""), `"msgBacklog":1`)
}

func TestSettingsThatCouldNotWorkAreRefused(t *testing.T) {
	east := mesh(t, "east", "west")[0]
	east.Do("PUT", "/admin/v2/tenants/local", object{})
	const cluster = "/admin/v2/clusters/north"
	for _, c := range []struct {
		method, path string
		body         any
		cause        string
	}{
		{"PUT", cluster, object{"serviceUrl": "http://north:8080"}, "--broker-url"},
		{"PUT", cluster, object{"serviceUrl": "pulsar://north:1", "brokerServiceUrl": "pulsar://north:1"}, "must begin with http"},
		{"PUT", cluster, object{"brokerServiceUrl": "pulsar://north"}, "HOST:PORT"},
		{"PUT", cluster, object{"brokerServiceUrl": "pulsar://me:sesame@north:1"}, "no credentials"},
		{"PUT", cluster, object{"brokerServiceUrl": "pulsar://north:1", "authenticationPlugin": plugins + "Token", "authenticationParameters": "sesame"}, "token:TOKEN"},
		{"PUT", cluster, object{"brokerServiceUrl": "pulsar://north:1", "brokerClientTrustCertsFilePath": "/ca.pem"}, "need TLS"},
		{"PUT", cluster, object{"brokerServiceUrl": "pulsar://north:1", "tlsAllowInsecureConnection": true}, "not supported"},
		{"PUT", "/admin/v2/clusters/west", object{"brokerServiceUrl": "pulsar://west:1"}, "already exists"},
		{"POST", "/admin/v2/tenants/public", object{"allowedClusters": []string{"east"}}, "public/default is replicated to cluster west"},
		{"PUT", "/admin/v2/namespaces/local/ns", object{"replication_clusters": []string{"east", "west"}}, "allowed clusters"},
		{"POST", namespacePath + "/replication", []string{"west"}, "leave out this one"},
		{"POST", namespacePath + "/syncReplication", object{"acks": 2}, "waits for 2"},
		{"POST", namespacePath + "/syncReplication", object{"clusters": []string{"north"}}, "does not exist"},
	} {
		status, answer := east.Call(c.method, c.path, c.body)
		require.GreaterOrEqual(t, status, http.StatusBadRequest, c.cause)
		require.Contains(t, string(answer), c.cause)
		require.NotContains(t, string(answer), "sesame")
	}

	// A topic of its own clusters can still be left with a policy that it cannot meet.
	east.Do("PUT", topicsPath+"orders", nil)
	east.Do("POST", topicsPath+"orders/replication", []string{"east"})
	east.Do("POST", namespacePath+"/syncReplication", object{})
	_, err := east.Client().CreateProducer(pulsar.ProducerOptions{Topic: "orders"})
	require.ErrorContains(t, err, "sync-replication waits for 1")
}

func TestConfigurationIsSharedFromOneCluster(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	const ns = "/admin/v2/namespaces/shop/orders"
	east.Do("PUT", "/admin/v2/tenants/private", object{})
	east.Do("PUT", "/admin/v2/tenants/shop", object{"adminRoles": []string{"ops"}, "allowedClusters": []string{"east", "west"}})
	east.Do("PUT", ns, object{"replication_clusters": []string{"east", "west"}, "message_ttl_in_seconds": 60})
	east.Do("POST", ns+"/permissions/ann", []string{"produce"})
	east.Do("POST", ns+"/syncReplication", object{"clusters": []string{"west"}})
	east.Do("POST", ns+"/publishRate", object{"publishThrottlingRateInMsg": 1000})
	east.Do("POST", "/admin/v2/clusters/west", object{"brokerServiceUrl": west.URL, "shareConfiguration": true})
	awaitRoute(t, west, ns+"/permissions", `{"ann":["produce"]}`)
	awaitRoute(t, west, ns+"/messageTTL", "60")
	awaitRoute(t, west, ns+"/publishRate", "")
	awaitRoute(t, west, ns+"/syncReplication", "")
	awaitRoute(t, west, "/admin/v2/tenants", `["public","shop"]`)
	awaitRoute(t, west, "/admin/v2/tenants/shop", `{"adminRoles":["ops"],"allowedClusters":["east","west"]}`)

	east.Do("DELETE", ns+"/permissions/ann", nil)
	east.Do("DELETE", ns+"/messageTTL", nil)
	awaitRoute(t, west, ns+"/permissions", `{}`)
	awaitRoute(t, west, ns+"/messageTTL", "")
	publish(t, west, "shop/orders/new", "back")
	expect(t, subscribe(east, "shop/orders/new"), "back")
}
