package admin

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// An entryAnswer is an entry's payload, with its metadata in headers. A batch
// stays framed, and an encrypted payload stays as it is.
type entryAnswer struct {
	id       entry.ID
	metadata pb.Metadata
	payload  []byte
	hidden   topics.Hidden
}

func (s *server) getEntry(r *http.Request, name names.Topic) (any, error) {
	ledger, badLedger := number(r, "ledger")
	index, badEntry := number(r, "entry")
	if err := cmp.Or(badLedger, badEntry); err != nil {
		return nil, err
	}
	return s.entryAt(r, name, entry.ID{Ledger: ledger, Entry: index})
}

func (s *server) entryAt(r *http.Request, name names.Topic, id entry.ID) (any, error) {
	answer := &entryAnswer{id: id}
	stored, err := broker.Ask[topics.Examined](r.Context(), s.Broker, name, topics.Examine{ID: answer.id})
	if err == nil {
		answer.hidden = stored.Hidden
		answer.payload, err = wire.Open(stored.Data, &answer.metadata)
	}
	if err == nil && len(answer.metadata.EncryptionKeys) == 0 && answer.metadata.ChunkCount <= 1 {
		answer.payload, err = wire.Decompress(answer.payload, &answer.metadata)
	}
	return answer, err
}

func (a *entryAnswer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	m := &a.metadata
	set := func(present bool, name, value string) {
		if present {
			w.Header()["X-Pulsar-"+name] = []string{value}
		}
	}
	set(true, "Message-ID", a.id.String())
	set(true, "publish-time", timestamp(time.UnixMilli(m.PublishTime)))
	set(true, "producer-name", headerText(m.ProducerName))
	set(true, "sequence-id", strconv.FormatInt(m.Sequence, 10))
	set(m.HighestSequence != 0, "highest-sequence-id", strconv.FormatInt(m.HighestSequence, 10))
	set(m.EventTime != 0, "event-time", timestamp(time.UnixMilli(m.EventTime)))
	set(m.DeliverAt != 0, "deliver-at-time", timestamp(time.UnixMilli(m.DeliverAt)))
	set(m.BatchSize != nil, "num-batch-message", strconv.Itoa(int(m.GetBatchSize())))
	set(m.ChunkCount > 1, "uuid", headerText(m.ChunkedMessage))
	set(m.ChunkCount > 1, "num-chunks-from-msg", strconv.Itoa(int(m.ChunkCount)))
	set(m.ChunkCount > 1, "chunk-id", strconv.Itoa(int(m.ChunkIndex)))
	set(len(m.EncryptionKeys) > 0, "Is-Encrypted", "true")
	set(m.NullValue, "null-value", "true")
	set(m.PartitionKey != nil, "partition-key", headerText(m.PartitionKey))
	set(m.PartitionKeyIsBase64, "partition-key-b64-encoded", "true")
	set(m.OrderingKey != nil, "Base64-ordering-key", base64.StdEncoding.EncodeToString(m.OrderingKey))
	set(len(m.SchemaVersion) > 0, "Base64-schema-version-b64encoded", base64.StdEncoding.EncodeToString(m.SchemaVersion))
	set(len(m.ReplicatedFrom) > 0, "replicated-from", headerText(m.ReplicatedFrom))
	set(len(m.Properties) > 0, "PROPERTY", propertiesHeader(m.Properties))
	// By these the Java client leaves an entry out of a peek.
	set(a.hidden == topics.Aborted, "txn-aborted", "true")
	set(a.hidden == topics.Undecided, "txn-uncommitted", "true")
	if a.hidden != "" {
		w.Header().Set("X-Geminga-Transaction", string(a.hidden))
	}
	writeBody(w, http.StatusOK, "application/octet-stream", a.payload)
}

// headerText replaces what would make a client reject the whole answer.
func headerText(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, string(text))
}

// propertiesHeader is JSON in ASCII, which every client reads alike in a header.
func propertiesHeader(properties []*pb.Property) string {
	byKey := map[string]string{}
	for _, p := range properties {
		byKey[p.Key] = p.Value
	}
	text, _ := json.Marshal(byKey) // A map of strings always encodes.
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < unicode.MaxASCII {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}
