//go:build process

package security

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(4 * rig.Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

// documented returns the settings of the page's cluster, with its files in dir.
// Names, addresses and the data directory are left to the test.
func documented(t *testing.T, dir string) nodeproc.Settings {
	page, err := os.ReadFile("../../docs/security.md")
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(page), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	var sections map[string]map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "/etc/geminga", dir)), &sections))
	settings := nodeproc.Settings{"cluster.secret": "", "cluster.secret_file": sections["cluster"]["secret_file"]}
	for _, section := range []string{"tls", "auth"} {
		for key, value := range sections[section] {
			settings[section+"."+key] = value
		}
	}
	return settings
}

func TestTheDocumentedClusterIsSecureAndRotatesItsKeys(t *testing.T) {
	dir, ca, secret := t.TempDir(), pki.Authority(t), pki.NewSecret()
	write := func(name string, content []byte) { pki.Write(t, filepath.Join(dir, name), content) }
	certify := func() *pki.Certificate {
		own := ca.Server(t)
		write("node.pem", own.PEM)
		write("node.key", own.KeyPEM)
		return own
	}
	oldSecret, newSecret := rand.Text(), rand.Text()
	certify()
	write("cluster.secret", []byte(oldSecret))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "token-secrets"), 0o700))
	write("token-secrets/first", secret)

	c := nodeproc.ClusterForTest(t, 3, documented(t, dir))
	for _, n := range c.Nodes {
		port, err := nodeproc.FreePorts(2)
		require.NoError(t, err)
		n.Set(nodeproc.Settings{"listen.pulsar_tls": port, "listen.https": port + 1})
	}
	require.NoError(t, c.Start(t.Context()))
	address := func(node int, port string) string { return fmt.Sprint("127.0.0.1:", c.Nodes[node].Setting(port)) }
	call := func(node int, role, method, path, body string) (int, string) {
		return rig.Request(t, &http.Transport{TLSClientConfig: ca.Trusted()}, method, "https://"+address(node, "listen.https")+path, body,
			http.Header{"Authorization": {"Bearer " + secret.Token(t, role)}})
	}
	must := func(node int, role, method, path, body string) string {
		t.Helper()
		status, answer := call(node, role, method, path, body)
		require.Less(t, status, http.StatusMultipleChoices, answer)
		return answer
	}
	const grant = "/admin/v2/namespaces/shop/orders/permissions/checkout"
	must(0, "admin", "PUT", "/admin/v2/tenants/shop", `{"adminRoles": ["shop-admin"]}`)
	must(1, "shop-admin", "PUT", "/admin/v2/namespaces/shop/orders", "")
	must(2, "shop-admin", "POST", grant, `["produce"]`)
	status, _ := call(0, "shop-admin", "GET", "/api/v1/cluster", "")
	require.Equal(t, http.StatusForbidden, status)
	status, _ = rig.Request(t, &http.Transport{}, "GET", c.Nodes[0].AdminURL()+"/admin/v2/clusters", "", nil)
	require.Equal(t, http.StatusUnauthorized, status)

	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: "pulsar+ssl://" + address(0, "listen.pulsar_tls"), TLSTrustCertsFilePath: ca.File, TLSValidateHostname: true,
		Authentication: pulsar.NewAuthenticationToken(secret.Token(t, "checkout")), Logger: log.DefaultNopLogger(), OperationTimeout: rig.Patience,
	})
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Subscribe(pulsar.ConsumerOptions{Topic: "shop/orders/placed", SubscriptionName: "spy"})
	require.ErrorContains(t, err, "AuthorizationError")
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "shop/orders/placed", SendTimeout: 2 * rig.Patience})
	require.NoError(t, err)
	send := func() {
		t.Helper()
		_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("order")})
		require.NoError(t, err)
	}
	send()
	// The client follows its topic to another node's TLS port.
	bundle := must(0, "checkout", "GET", "/lookup/v2/topic/persistent/shop/orders/placed/bundle", "")
	must(0, "admin", "PUT", "/admin/v2/namespaces/shop/orders/"+bundle+"/unload?destinationBroker=n2", "")
	send()

	for _, port := range []string{"cluster.port", "cluster.actor_port"} {
		for _, certificates := range [][]tls.Certificate{nil, {ca.Client(t, "admin", time.Hour).Certificate}} {
			require.ErrorContains(t, listenTo(t, address(0, port), certificates), "remote error: tls", port)
		}
	}

	reloaded := func(setting string, times int) {
		for _, n := range c.Nodes {
			await(t, n.Name()+" to reload "+setting, func() bool { return strings.Count(n.Log(), `"reloaded","setting":"`+setting+`"`) == times })
		}
		send()
	}
	for step, lines := range []string{oldSecret + "\n" + newSecret, newSecret + "\n" + oldSecret, newSecret} {
		write("cluster.secret", []byte(lines))
		reloaded("cluster.secret_file", step+1)
	}
	renewed := certify()
	reloaded("tls.cert", 1)
	conn, err := (&tls.Dialer{Config: ca.Trusted()}).DialContext(t.Context(), "tcp", address(1, "listen.pulsar_tls"))
	require.NoError(t, err)
	require.True(t, conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Equal(renewed.Leaf))
	require.NoError(t, conn.Close())
	// A node that has only ever known the new secret gets in with those that began with the old.
	require.NoError(t, c.Nodes[2].Stop())
	require.NoError(t, c.Nodes[2].Restart(t.Context()))
	send()

	must(2, "shop-admin", "DELETE", grant, "")
	await(t, "the producer to be closed", func() bool {
		return strings.Contains(must(0, "admin", "GET", "/admin/v2/persistent/shop/orders/placed/stats", ""), `"publishers":[]`)
	})
	said := must(0, "admin", "GET", "/admin/v2/brokers/configuration/runtime", "")
	for _, n := range c.Nodes {
		said += n.Log()
	}
	for _, hidden := range []string{oldSecret, newSecret, string(secret), secret.Token(t, "checkout"), "PRIVATE KEY"} {
		require.NotContains(t, said, hidden)
	}
}

// listenTo returns what a stranger's first read of a port between nodes ends with.
func listenTo(t *testing.T, address string, certificates []tls.Certificate) error {
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, Certificates: certificates, NextProtos: []string{"h2"}}}
	conn, err := dialer.DialContext(t.Context(), "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.ReadFull(conn, make([]byte, 1))
	return err
}
