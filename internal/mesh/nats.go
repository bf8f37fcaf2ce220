package mesh

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/geminga-mq/geminga/internal/logdir"
)

const (
	// maxPayload is the largest record, with room to spare.
	maxPayload = 32 << 20
	account    = logdir.Account

	// AnyZone is a tag of every embedded server. A log that asks for it is
	// placed with no regard to zones.
	AnyZone = zoneTag + "*"
	zoneTag = "zone:"
)

// NATSConfig says how to reach NATS.
type NATSConfig struct {
	// URL names an existing cluster. If it is empty, the rest describes a server
	// to run in this process.
	URL string

	Name, Zone      string
	Host, Advertise string
	Port            int
	Peers           []string
	Keys            func() Keyring
	// Dir is where JetStream keeps logs. If it is empty, the server runs without
	// JetStream, and so cannot disturb the cluster that it connects to.
	Dir string
	// Bulky is as in [logdir.Dir].
	Bulky func(stream string) bool
	Log   *slog.Logger
}

// NATS is a node's connection to NATS, and its server if that is embedded.
type NATS struct {
	*nats.Conn
	JetStream jetstream.JetStream

	embedded *embedded
	system   *nats.Conn
}

// Connect connects to NATS, which it first starts unless cfg names a URL.
func Connect(cfg NATSConfig) (n *NATS, err error) {
	n = &NATS{}
	options := []nats.Option{
		nats.Name("geminga " + cfg.Name), nats.MaxReconnects(-1), nats.ReconnectWait(200 * time.Millisecond),
		nats.PingInterval(2 * time.Second), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { cfg.Log.Debug("nats", "says", err) }),
	}
	if cfg.URL != "" {
		if n.Conn, err = nats.Connect(cfg.URL, options...); err != nil {
			return nil, fmt.Errorf("connect to cluster.nats.url: %w; start that NATS cluster, or mend the setting", err)
		}
	} else if err = n.embed(cfg, options); err != nil {
		n.Close()
		return nil, err
	}
	n.JetStream, err = jetstream.New(n.Conn)
	return n, err
}

func (n *NATS) embed(cfg NATSConfig, options []nats.Option) (err error) {
	if n.embedded, err = embed(cfg); err != nil {
		return err
	}
	options = append(options, nats.InProcessServer(n.embedded))
	if n.Conn, err = nats.Connect("", append(options, nats.UserInfo(account, n.embedded.password))...); err == nil {
		n.system, err = nats.Connect("", append(options, nats.UserInfo(systemAccount, n.embedded.password))...)
	}
	return err
}

func (n *NATS) server() *running { return n.embedded.current.Load() }

// Embedded reports whether the node runs a server of its own.
func (n *NATS) Embedded() bool { return n.embedded != nil }

// Fault returns why this node cannot use its logs, or nil.
func (n *NATS) Fault() error {
	switch {
	case !n.IsConnected():
		return errors.New("the connection to NATS is down")
	case n.Embedded() && n.server().log.starved.Load():
		return fmt.Errorf("JetStream has found the disk full; it starts again once %d MiB are free", restartRoom>>20)
	case n.Embedded() && !n.server().JetStreamEnabled():
		return errors.New("JetStream has turned itself off; mend the cause, which is in the log, and restart the node")
	}
	return nil
}

// Leads reports whether the embedded server leads a log.
func (n *NATS) Leads(log string) bool {
	return n.Embedded() && n.server().JetStreamIsStreamLeader(account, log)
}

// StepDown has other servers lead the given logs, so that they need no election
// when this one stops.
func (n *NATS) StepDown(logs []string) {
	for _, name := range logs {
		if n.Leads(name) {
			_ = n.server().JetStreamStepdownStream(account, name) // At worst there is an election.
		}
	}
}

// RemoveServer makes JetStream forget an embedded server, and put its logs elsewhere.
func (n *NATS) RemoveServer(ctx context.Context, name string) error {
	if !n.Embedded() {
		return nil
	}
	// By name, a leader finds only the servers that it has met since its start.
	request, _ := json.Marshal(server.JSApiMetaServerRemoveRequest{Peer: peerID(name)})
	msg, err := n.system.RequestWithContext(ctx, server.JSApiRemoveServer, request)
	if err != nil {
		return err
	}
	var answer server.JSApiMetaServerRemoveResponse
	if err := json.Unmarshal(msg.Data, &answer); err != nil {
		return err
	}
	if answer.Error != nil && !server.IsNatsErr(answer.Error, server.JSClusterServerNotMemberErr) {
		return answer.Error
	}
	return nil
}

// peerID is JetStream's id for a server: eight base-62 digits of its name's hash.
func peerID(name string) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(name))
	id := sum[:8]
	for i, b := range id {
		id[i] = digits[int(b)%len(digits)]
	}
	return string(id)
}

// Close closes the connection, and stops the server if it is embedded.
func (n *NATS) Close() {
	n.Conn.Close()
	n.system.Close()
	if n.Embedded() {
		n.embedded.close()
	}
}
