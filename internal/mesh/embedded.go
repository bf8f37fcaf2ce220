package mesh

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/geminga-mq/geminga/internal/logdir"
)

const (
	startTime     = time.Minute
	systemAccount = logdir.SystemAccount
	tendInterval  = time.Second
	// restartRoom is the free space that JetStream needs before it is started again, in bytes.
	restartRoom = 2 * maxPayload
	// maxRestartPause is what the time between restarts doubles to while they do not
	// help. Free space says nothing of a quota, or of inodes.
	maxRestartPause = 30 * time.Second
	// retireTime is how long a server that has failed may take to stop.
	retireTime = 30 * time.Second
)

// An embedded server is the NATS server of this process. It outlives the
// library's, which it replaces after that has found the disk full: JetStream
// turns a log off at its first failed write, and only a start reads it anew.
type embedded struct {
	cfg      NATSConfig
	password string
	current  atomic.Pointer[running]

	// mu is held to replace or reload the server, and guards the next two.
	mu        sync.Mutex
	restarted time.Time
	pause     time.Duration

	stop    context.CancelFunc
	tending sync.WaitGroup
}

type running struct {
	*server.Server
	log *natsLog
	// pins are the keys that its routes may show. The mutex of embedded guards them.
	pins []string
}

func embed(cfg NATSConfig) (e *embedded, err error) {
	if cfg.Port, err = checkPort(cfg.Host, cfg.Port, "cluster.port"); err != nil {
		return nil, err
	}
	if cfg.Dir != "" {
		if err := cfg.Files().Unseal(); err != nil {
			return nil, fmt.Errorf("prepare JetStream's directory: %w", err)
		}
	}
	e = &embedded{cfg: cfg, password: rand.Text()}
	if err := e.start(); err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, e.stop = context.WithCancel(context.Background())
	e.tending.Go(func() { e.tend(ctx) })
	return e, nil
}

// InProcessConn connects to whichever server runs now.
func (e *embedded) InProcessConn() (net.Conn, error) { return e.current.Load().InProcessConn() }

func (e *embedded) options(pins []string) (*server.Options, error) {
	cfg, opts := e.cfg, &server.Options{}
	// Only text can give an account JetStream in a way that outlasts a reload.
	if err := opts.ProcessConfigString(fmt.Sprintf(`
		accounts {
			%[1]s {jetstream: %[4]t, users: [{user: %[1]s, password: %[3]q}]}
			%[2]s {users: [{user: %[2]s, password: %[3]q}]}
		}
		system_account: %[2]s`, account, systemAccount, e.password, cfg.Dir != "")); err != nil {
		return nil, err
	}
	// Routes start only if clients are listened for, though ours are in the process.
	opts.ServerName, opts.Host, opts.Port, opts.NoSigs = cfg.Name, "127.0.0.1", server.RANDOM_PORT, true
	opts.MaxPayload, opts.MaxPending = maxPayload, 8*maxPayload
	opts.Cluster = server.ClusterOpts{
		Name: "geminga", Host: cfg.Host, Port: cfg.Port, Advertise: net.JoinHostPort(cfg.Advertise, fmt.Sprint(cfg.Port)),
		TLSConfig: TLS(cfg.Keys), TLSPinnedCerts: server.PinnedCertSet{}, TLSTimeout: 5,
		ConnectRetries: 60, PingInterval: 2 * time.Second, MaxPingsOut: 3,
		Compression: server.CompressionOpts{Mode: server.CompressionOff},
	}
	for _, pin := range pins {
		opts.Cluster.TLSPinnedCerts[pin] = struct{}{}
	}
	for _, peer := range cfg.Peers {
		opts.Routes = append(opts.Routes, &url.URL{Scheme: "nats-route", Host: peer})
	}
	opts.JetStream, opts.StoreDir, opts.SyncAlways, opts.DisableJetStreamBanner = cfg.Dir != "", cfg.Dir, true, true
	// The disk's free space is watched for the whole node.
	opts.JetStreamMaxStore, opts.JetStreamMaxMemory = 1<<60, 1<<20
	opts.Tags, opts.JetStreamUniqueTag = []string{zoneTag + cfg.Zone, AnyZone}, zoneTag
	return opts, nil
}

func (e *embedded) start() error {
	r := &running{log: &natsLog{log: e.cfg.Log}, pins: e.cfg.Keys().pins()}
	opts, err := e.options(r.pins)
	if err == nil {
		r.Server, err = server.NewServer(opts)
	}
	if err != nil {
		return fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	r.SetLoggerV2(r.log, false, false, false)
	if r.Start(); r.log.fatal.Load() != nil || !r.ReadyForConnections(startTime) {
		r.end()
		return fmt.Errorf("the embedded NATS server does not start: %s", r.log.cause())
	}
	e.current.Store(r)
	return nil
}

func (r *running) end() {
	r.Shutdown()
	r.WaitForShutdown()
}

// retire ends a server that is to be replaced. JetStream may be turning itself off, which
// must be over first.
func (r *running) retire() {
	mustStop(func() {
		for !r.JetStreamEnabled() && r.JetStreamConfig() != nil {
			time.Sleep(10 * time.Millisecond)
		}
		r.end()
	})
}

// mustStop ends the process unless stop returns. JetStream deadlocks if a write fails in
// the middle of a purge, and nothing else then frees its ports and files.
func mustStop(stop func()) {
	stopped := make(chan struct{})
	go func() {
		stop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(retireTime):
		panic(fmt.Sprintf("the embedded NATS server has failed, and has not stopped in %v; start the node again, which loses nothing", retireTime))
	}
}

// tend keeps the server in step with the disk and the keys.
func (e *embedded) tend(ctx context.Context) {
	ticker := time.NewTicker(tendInterval)
	defer ticker.Stop()
	for wasDue := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		e.mu.Lock()
		r := e.current.Load()
		// It looks twice, since JetStream turns itself off a moment after it has complained.
		due := e.mayRestart(r)
		if due && wasDue {
			e.restart(r)
		} else if err := e.repin(r); err != nil {
			e.cfg.Log.Error("the embedded NATS server does not take the new cluster.secret, so it is restarted", "cause", err)
			e.restart(r)
		}
		wasDue = due && !wasDue
		e.mu.Unlock()
	}
}

func (e *embedded) mayRestart(r *running) bool {
	if time.Since(e.restarted) < e.pause {
		return false
	}
	if !r.Running() { // The last restart has failed.
		return e.hasRoom()
	}
	return r.log.starved.Load() && e.hasRoom()
}

func (e *embedded) hasRoom() bool {
	usage, err := vfs.Default.GetDiskUsage(e.cfg.Dir)
	return err != nil || usage.AvailBytes >= restartRoom // What cannot be measured is tried.
}

func (e *embedded) restart(r *running) {
	if time.Since(e.restarted) > 2*maxRestartPause {
		e.pause = 0
	}
	e.restarted, e.pause = time.Now(), min(max(2*e.pause, tendInterval), maxRestartPause)
	r.retire()
	if err := e.start(); err != nil {
		e.cfg.Log.Error("the logs are still out of use", "cause", err)
		return
	}
	e.cfg.Log.Info("the embedded NATS server has started again")
}

// repin has the server take the present keys, and close the routes that showed another.
func (e *embedded) repin(r *running) error {
	pins := e.cfg.Keys().pins()
	if slices.Equal(pins, r.pins) || !r.Running() {
		return nil
	}
	opts, err := e.options(pins)
	if err != nil {
		return err
	}
	if err := r.ReloadOptions(opts); err != nil {
		return err
	}
	r.pins = pins
	e.cfg.Log.Info("links between nodes follow the changed secrets", "secrets", len(pins))
	return nil
}

func (e *embedded) close() {
	e.stop()
	e.tending.Wait()
	r := e.current.Load()
	sound := r.JetStreamEnabled() && !r.log.starved.Load()
	if r.end(); !sound {
		return
	}
	if err := e.cfg.Files().Seal(); err != nil {
		e.cfg.Log.Warn("the logs are not sealed, so the next start is as after a crash", "cause", err)
	}
}
