package importcmd_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const (
	mockToken = "open-sesame"
	// mockOwner is the broker behind the mock's proxy, which is never dialled.
	mockOwner = "127.0.0.1:1"
)

// pulsarMessage returns one of Pulsar's own schema, which the official client registers.
// It refuses what lacks a required field, as a broker does.
func pulsarMessage(t *testing.T, name string) proto.Message {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("pulsar.proto." + name))
	require.NoError(t, err)
	return kind.New().Interface()
}

func sized(t *testing.T, name, text string) []byte {
	m := pulsarMessage(t, name)
	assert.NoError(t, protojson.Unmarshal([]byte(text), m))
	data, err := proto.Marshal(m)
	assert.NoError(t, err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// A mockEntry with no payload is one that the broker skips, such as a marker.
type mockEntry struct {
	ledger, entry     int64
	metadata, payload string
}

// A mock answers as a Pulsar behind a proxy does. It redirects a topic's routes to its
// owner, and once drops a reader half way.
type mock struct {
	t            *testing.T
	url, service string
	entries      []mockEntry
	dropped      atomic.Bool
	// proxied says that a topic was looked up by the binary protocol.
	proxied atomic.Bool
	// expired, unless it is 0, is how many entries the dropped reader loses to a TTL instead.
	expired atomic.Int64
	// slowView makes the entries a compacted view, which comes only after the reader has asked why it does not.
	slowView bool
}

// startMock takes the internal stats of its one used partition from testdata, unless it is given those of a compacted one.
func startMock(t *testing.T, entries []mockEntry, compacted json.RawMessage) *mock {
	text, err := os.ReadFile("testdata/pulsar.json")
	require.NoError(t, err)
	var routes map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &routes))
	if compacted != nil {
		routes[topics+"orders-partition-1/internalStats"] = compacted
		delete(routes, topics+"orders-partition-1/stats")
	}
	answer := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		route := r.URL.Path
		if r.URL.Query().Get("isGlobal") == "true" {
			route += "?isGlobal=true"
		}
		switch body, known := routes[route]; {
		case r.Header.Get("Authorization") != "Bearer "+mockToken:
			http.Error(w, "<html>HTTP ERROR 401</html>", http.StatusUnauthorized)
		case known:
			_, _ = w.Write(body)
		case strings.HasSuffix(r.URL.Path, "/orders/retention"):
			http.Error(w, `{"reason":"Topic level policies is disabled"}`, http.StatusMethodNotAllowed)
		case strings.HasSuffix(r.URL.Path, "/orders/messageTTL"):
			w.WriteHeader(http.StatusNoContent)
		default:
			http.Error(w, "<html>HTTP ERROR 404</html>", http.StatusNotFound)
		}
	}
	owner := httptest.NewServer(http.HandlerFunc(answer))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/orders") {
			// Under another name, to which Go would not send the token by itself.
			query := r.URL.Query()
			query.Set("authoritative", "false")
			http.Redirect(w, r, strings.Replace(owner.URL, "127.0.0.1", "localhost", 1)+r.URL.EscapedPath()+"?"+query.Encode(), http.StatusTemporaryRedirect)
			return
		}
		answer(w, r)
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m := &mock{t: t, url: front.URL, service: "pulsar://" + listener.Addr().String(), entries: entries, slowView: compacted != nil}
	routes["/lookup/v2/topic/persistent/public/default/orders-partition-1"] = fmt.Appendf(nil, `{"brokerUrl":%q,"nativeUrl":%[1]q}`, m.service)
	var running sync.WaitGroup
	running.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			running.Go(func() { m.serve(socket) })
		}
	})
	t.Cleanup(func() {
		front.Close()
		owner.Close()
		assert.NoError(t, listener.Close())
		running.Wait()
	})
	return m
}

type mockID struct {
	Ledger uint64 `json:"ledgerId,string"`
	Entry  uint64 `json:"entryId,string"`
}

type mockCommand struct {
	Type    string
	Connect struct {
		AuthData         []byte
		ProxyToBrokerURL string
	}
	LookupTopic struct{ Authoritative bool }
	Subscribe   struct {
		Durable, ForceTopicCreation *bool
		StartMessageID              mockID
	}
	Ack struct{ MessageID []mockID }
}

func (m *mock) read(socket net.Conn) (c mockCommand, ok bool) {
	var sizes [2]uint32
	if binary.Read(socket, binary.BigEndian, &sizes) != nil {
		return c, false
	}
	raw, command := make([]byte, sizes[1]), pulsarMessage(m.t, "BaseCommand")
	_, err := io.ReadFull(socket, raw)
	return c, err == nil && assert.NoError(m.t, proto.Unmarshal(raw, command)) && assert.NoError(m.t, json.Unmarshal([]byte(protojson.Format(command)), &c))
}

func (m *mock) serve(socket net.Conn) {
	defer socket.Close()
	say := func(data []byte, format string, args ...any) {
		frame := append(sized(m.t, "BaseCommand", fmt.Sprintf(format, args...)), data...)
		_, _ = socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	}
	var behind string
	var start mockID
	acked := mockID{math.MaxUint64, math.MaxUint64}
	var swept bool
	var asked int
	deliver := func(e mockEntry) {
		if e.payload != "" && (e.ledger > int64(start.Ledger) || e.ledger == int64(start.Ledger) && e.entry >= int64(start.Entry)) {
			metadata := sized(m.t, "MessageMetadata", `{"producerName":"till","sequenceId":0,"publishTime":1700000000000`+e.metadata+`}`)
			say(append(metadata, e.payload...), `{"type":"MESSAGE","message":{"consumerId":1,"messageId":{"ledgerId":%d,"entryId":%d}}}`, e.ledger, e.entry)
		}
	}
	for c, ok := m.read(socket); ok; c, ok = m.read(socket) {
		switch c.Type {
		case "CONNECT":
			assert.Equal(m.t, mockToken, string(c.Connect.AuthData))
			behind = c.Connect.ProxyToBrokerURL
			say(nil, `{"type":"CONNECTED","connected":{"serverVersion":"Pulsar Server4.0.0","protocolVersion":21,"maxMessageSize":5242880}}`)
			say(nil, `{"type":"PING","ping":{}}`)
			say(nil, `{"type":"AUTH_CHALLENGE","authChallenge":{"challenge":{"authMethodName":"token"}}}`)
		case "PONG", "AUTH_RESPONSE":
		case "LOOKUP":
			m.proxied.Store(true)
			say(nil, `{"type":"LOOKUP_RESPONSE","lookupTopicResponse":{"requestId":1,"response":%q,"authoritative":true,"proxyThroughServiceUrl":true,"brokerServiceUrl":"pulsar://%s"}}`,
				map[bool]string{false: "Redirect", true: "Connect"}[c.LookupTopic.Authoritative], mockOwner)
		case "SUBSCRIBE":
			assert.Equal(m.t, []any{m.proxied.Load(), new(false), new(false)}, []any{behind == mockOwner, c.Subscribe.Durable, c.Subscribe.ForceTopicCreation})
			start = c.Subscribe.StartMessageID
			say(nil, `{"type":"SUCCESS","success":{"requestId":1}}`)
			say(nil, `{"type":"ACTIVE_CONSUMER_CHANGE","activeConsumerChange":{"consumerId":1,"isActive":true}}`)
		case "FLOW":
			if m.slowView {
				continue
			}
			half, rest := m.entries[:len(m.entries)/2], m.entries[len(m.entries)/2:]
			for _, e := range half {
				deliver(e)
			}
			switch n := m.expired.Load(); {
			case m.dropped.Swap(true):
			case n > 0:
				swept, acked, rest = true, mockID{uint64(rest[n-1].ledger), uint64(rest[n-1].entry)}, rest[n:]
			default:
				say(nil, `{"type":"CLOSE_CONSUMER","closeConsumer":{"consumerId":1,"requestId":0}}`)
				rest = nil
			}
			for _, e := range rest {
				deliver(e)
			}
		case "ACK":
			if !swept {
				acked = c.Ack.MessageID[0]
			}
		case "GET_LAST_MESSAGE_ID":
			// The last entry is a marker, which an older broker names all the same, and acks itself.
			last := m.entries[len(m.entries)-1]
			if acked == (mockID{uint64(last.ledger), uint64(last.entry - 1)}) {
				acked.Entry++
			}
			if m.slowView {
				acked = mockID{Ledger: uint64(last.ledger + 1)}
			}
			say(nil, `{"type":"GET_LAST_MESSAGE_ID_RESPONSE","getLastMessageIdResponse":{"requestId":2,"lastMessageId":{"ledgerId":%d,"entryId":%d},
				"consumerMarkDeletePosition":{"ledgerId":%d,"entryId":%d}}}`, last.ledger, last.entry, acked.Ledger, acked.Entry)
			if asked++; m.slowView && asked == 3 {
				for _, e := range m.entries {
					deliver(e)
				}
			}
		case "CLOSE_CONSUMER":
			say(nil, `{"type":"SUCCESS","success":{"requestId":3}}`)
		default:
			m.t.Errorf("the source was sent %s", c.Type)
		}
	}
}
