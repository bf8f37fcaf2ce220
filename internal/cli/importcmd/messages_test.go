package importcmd_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

func keyPair(t *testing.T) crypto.KeyReader {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	require.NoError(t, err)
	return crypto.NewFileKeyReader(
		pki.File(t, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		pki.File(t, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func TestAClientSeesTheSameMessagesOnBothSides(t *testing.T) {
	from, to := pair(t)
	keys := keyPair(t)
	subscribe(from, "mixed", "all")
	plain := from.Producer(pulsar.ProducerOptions{Topic: "mixed", Name: "till", DisableBatching: true})
	send(t, plain, &pulsar.ProducerMessage{
		Payload: []byte("full"), Key: "k", OrderingKey: "o", Properties: map[string]string{"ü": "1"}, EventTime: time.UnixMilli(1_000_000),
	})
	send(t, plain, &pulsar.ProducerMessage{Key: "null"})
	send(t, plain, &pulsar.ProducerMessage{Payload: []byte("later"), DeliverAfter: 24 * time.Hour})
	sendBatch(t, from.Producer(pulsar.ProducerOptions{Topic: "mixed", CompressionType: pulsar.ZSTD, BatchingMaxPublishDelay: time.Hour}),
		&pulsar.ProducerMessage{Payload: []byte("a"), Key: "1"}, &pulsar.ProducerMessage{Payload: []byte("b"), Properties: map[string]string{"p": "q"}})
	send(t, from.Producer(pulsar.ProducerOptions{Topic: "mixed", DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100}),
		&pulsar.ProducerMessage{Payload: []byte(strings.Repeat("chunk", 200))})
	send(t, from.Producer(pulsar.ProducerOptions{Topic: "mixed", Encryption: &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"k"}}}),
		&pulsar.ProducerMessage{Payload: []byte("secret")})

	importing(t, cli.OK, readOnly(t, from), to.AdminURL)

	seen := func(n *rig.Node) (all []string) {
		c := n.Consumer(pulsar.ConsumerOptions{Topic: "mixed", SubscriptionName: "all", Decryption: &pulsar.MessageDecryptionInfo{KeyReader: keys}})
		defer c.Close()
		for _, m := range receive(t, c, 7) {
			all = append(all, fmt.Sprintln(string(m.Payload()), m.Key(), m.OrderingKey(), m.Properties(), m.EventTime(), m.PublishTime(), m.ProducerName(), m.ID().BatchIdx()))
		}
		return all
	}
	got := seen(to)
	require.Equal(t, seen(from), got)
	require.Contains(t, got[6], "secret")
	require.Equal(t, statsOf(from, "mixed").NumberOfEntries, statsOf(to, "mixed").NumberOfEntries)
	shared := to.Consumer(pulsar.ConsumerOptions{Topic: "mixed", SubscriptionName: "all", Type: pulsar.Shared, Decryption: &pulsar.MessageDecryptionInfo{KeyReader: keys}})
	require.NotContains(t, payloads(receive(t, shared, 6)), "later")
}

func TestAnotherRunCatchesUpOnMessagesAndAcks(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "orders", "holes", "idle", "a+b c")
	ids := sendNumbers(t, from, "orders", 0, 12)
	ackOrders(t, from, "holes", ids[0], ids[1], ids[3], ids[6], ids[7], ids[11])
	ackOrders(t, from, "a+b c", ids...)
	before := statsOf(from, "orders")

	out := importing(t, cli.OK, readOnly(t, from), to.AdminURL)
	require.Contains(t, out, "copied      persistent://public/default/orders: 12 entries")
	require.Equal(t, "2 4 5 8 9 10", backlog(t, to, "orders", "holes"))
	require.Empty(t, backlog(t, to, "orders", "a+b c"))
	await(t, func() bool { return len(statsOf(from, "orders").Cursors) == len(before.Cursors) })
	require.Equal(t, before.Cursors, statsOf(from, "orders").Cursors)

	ids = append(ids, sendNumbers(t, from, "orders", 12, 15)...)
	ackOrders(t, from, "holes", ids[2], ids[9], ids[13])
	from.Do("PUT", topics+"orders/subscription/new", nil)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: 3 entries")
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: 0 entries")
	require.Equal(t, "4 5 8 10 12 14", backlog(t, to, "orders", "holes"))
	require.Equal(t, "12 13 14", backlog(t, to, "orders", "a+b c"))
	require.Equal(t, "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14", backlog(t, to, "orders", "idle"))
	require.Empty(t, backlog(t, to, "orders", "new"))

	from.Do("POST", topics+"orders/subscription/holes/resetcursor/0", nil)
	require.Contains(t, importing(t, importer.Incomplete, from.AdminURL, to.AdminURL), `a part of the backlog of "holes"`)
}

func TestWhatTheTargetHasTrimmedIsNotCopiedAgain(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "orders", "s")
	ackOrders(t, from, "s", sendNumbers(t, from, "orders", 0, 5)...)
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	await(t, func() bool { return statsOf(to, "orders").NumberOfEntries == 0 })

	sendNumbers(t, from, "orders", 5, 6)
	from.Do("POST", topics+"orders/terminate", nil)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: 1 entry")
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.Equal(t, "5", backlog(t, to, "orders", "s"))
	require.Equal(t, "Terminated", statsOf(to, "orders").State)
}

func TestMessagesKeepTheirPartitionsAsTheTopicGrows(t *testing.T) {
	from, to := pair(t)
	from.Do("PUT", topics+"wide/partitions", 2)
	subscribe(from, "wide", "s")
	sendNumbers(t, from, "wide-partition-1", 0, 3)
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	from.Do("POST", topics+"wide/partitions", 3)
	sendNumbers(t, from, "wide-partition-2", 3, 5)
	importing(t, cli.OK, from.AdminURL, to.AdminURL, "--parallel", "1")
	for i, want := range []string{"", "0 1 2", "3 4"} {
		require.Equal(t, want, backlog(t, to, fmt.Sprint("wide-partition-", i), "s"))
	}
}

func TestOnlyCommittedMessagesAreCopied(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "pay", "s")
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: from.URL, EnableTransaction: true})
	require.NoError(t, err)
	defer client.Close()
	p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "pay"})
	require.NoError(t, err)
	within := func(payload string) pulsar.Transaction {
		txn, err := client.NewTransaction(time.Hour)
		require.NoError(t, err)
		send(t, p, &pulsar.ProducerMessage{Payload: []byte(payload), Transaction: txn})
		return txn
	}
	require.NoError(t, within("committed").Commit(t.Context()))
	open := within("open")
	require.Contains(t, importing(t, importer.Incomplete, from.AdminURL, to.AdminURL), "behind an open transaction")
	require.Equal(t, "committed", backlog(t, to, "pay", "s"))

	require.NoError(t, open.Commit(t.Context()))
	require.NoError(t, within("aborted").Abort(t.Context()))
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.Equal(t, "committed open", backlog(t, to, "pay", "s"))
}

func TestACompactedViewOutlivesItsLedgers(t *testing.T) {
	from, to := pair(t)
	from.Do("POST", public+"/compactionThreshold", 1<<30)
	p := from.Producer(pulsar.ProducerOptions{Topic: "prices", CompressionType: pulsar.LZ4, BatchingMaxPublishDelay: time.Hour})
	price := func(key string, n int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Key: key, Payload: fmt.Append(nil, key, n)}
	}
	sendBatch(t, p, price("a", 0), price("b", 0), price("c", 0))
	for n := range 7 {
		sendBatch(t, p, price("b", n+1))
	}
	from.Do("PUT", topics+"prices/compaction", nil)
	await(t, func() bool { return statsOf(from, "prices").NumberOfEntries == 1 })
	sendBatch(t, p, price("d", 0))

	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "prices: 0 entries")
	await(t, func() bool { return strings.Contains(string(to.Do("GET", topics+"prices/compaction", nil)), "SUCCESS") })
	c := to.Consumer(pulsar.ConsumerOptions{Topic: "prices", SubscriptionName: "s", ReadCompacted: true, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest})
	require.Equal(t, "a0 c0 b7 d0", payloads(receive(t, c, 4)))
}

func TestMessagesDecodeByTheirSchemasUnderNewNumbers(t *testing.T) {
	from, to := pair(t)
	const schemas = "/admin/v2/schemas/public/default/typed/schema"
	from.Do("POST", schemas, map[string]string{"type": "STRING"})
	from.Do("DELETE", schemas, nil)
	from.Do("POST", public+"/schemaCompatibilityStrategy", "ALWAYS_COMPATIBLE")
	subscribe(from, "typed", "s")
	record := func(field string) pulsar.Schema {
		return pulsar.NewAvroSchema(`{"type":"record","name":"R","fields":[{"name":"`+field+`","type":"string"}]}`, nil)
	}
	for _, field := range []string{"old", "new"} {
		send(t, from.Producer(pulsar.ProducerOptions{Topic: "typed", Schema: record(field)}), &pulsar.ProducerMessage{Value: map[string]any{field: "v"}})
	}
	from.Do("POST", public+"/schemaCompatibilityStrategy", "FULL")
	from.Do("POST", public+"/schemaValidationEnforced", true)

	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	for i, m := range receive(t, to.Consumer(pulsar.ConsumerOptions{Topic: "typed", SubscriptionName: "s", Schema: record("new")}), 2) {
		var value map[string]any
		require.NoError(t, m.GetSchemaValue(&value))
		require.Equal(t, map[string]any{[]string{"old", "new"}[i]: "v"}, value)
		require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0, byte(i)}, m.SchemaVersion())
	}
	require.JSONEq(t, `"FULL"`, string(to.Do("GET", topics+"typed/schemaCompatibilityStrategy?applied=true", nil)))
}
