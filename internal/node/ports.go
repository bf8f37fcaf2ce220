package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/gateway"
	"github.com/geminga-mq/geminga/internal/identity"
)

const (
	httpTimeout = 2 * time.Minute
	// maxConnections is for the binary protocol's ports together.
	maxConnections = 20_000
	// maxHTTPConnections is for each HTTP port. More wait to be accepted.
	maxHTTPConnections = 10_000
	maxHTTPHeader      = 2 * identity.MaxCredentials
)

// ports are where clients connect: without TLS, and with it if the node has a certificate.
type ports struct{ pulsar, web []net.Listener }

func (n *life) openPorts() (p ports, err error) {
	l := n.cfg.Listen
	a := broker.Addresses{Host: l.Advertise, Relay: l.Relay, PlainIsLocal: n.cfg.TLS.Required}
	plainHost, secure := l.Host, n.verifier.TLS()
	if a.PlainIsLocal {
		plainHost = broker.Loopback
	}
	for _, port := range []struct {
		key, host string
		number    int
		secure    bool
		bound     *int
		among     *[]net.Listener
	}{
		{"listen.pulsar", plainHost, l.Pulsar, false, &a.Pulsar, &p.pulsar},
		{"listen.http", plainHost, l.HTTP, false, &a.HTTP, &p.web},
		{"listen.pulsar_tls", l.Host, l.PulsarTLS, true, &a.PulsarTLS, &p.pulsar},
		{"listen.https", l.Host, l.HTTPS, true, &a.HTTPS, &p.web},
	} {
		if port.secure && secure == nil {
			break
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(port.host, fmt.Sprint(port.number)))
		if err != nil {
			return p, fmt.Errorf("%w; stop what uses that port, or change listen.host or %s", err, port.key)
		}
		// Its server closes it, unless the start fails before there is one.
		n.onStop(func() { _ = listener.Close() })
		bound, served := listener.Addr().(*net.TCPAddr), listener
		if *port.bound = bound.Port; a.Host == "" && port.host == l.Host && !bound.IP.IsUnspecified() {
			a.Host = l.Host
		}
		if port.among == &p.web {
			served = netutil.LimitListener(served, maxHTTPConnections)
		}
		if port.secure {
			served = tls.NewListener(served, secure)
		}
		*port.among = append(*port.among, served)
	}
	n.addresses = a
	return p, nil
}

// hostNames are those under which the node answers HTTP requests.
func (n *life) hostNames() []string {
	machine, _ := os.Hostname() // Without one, the others remain.
	return append([]string{machine, n.cfg.Listen.Host, n.cfg.Listen.Advertise, n.cfg.Cluster.Advertise}, n.cfg.Listen.AllowedHosts...)
}

func (n *life) serveHTTP(listeners []net.Listener, handler http.Handler) (stop func(context.Context) error) {
	server := &http.Server{
		Handler: handler, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, IdleTimeout: httpTimeout,
		ReadHeaderTimeout: gateway.HandshakeTime, MaxHeaderBytes: maxHTTPHeader,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
	for _, listener := range listeners {
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				n.log.Error("the HTTP server has stopped", "cause", err)
			}
		}()
	}
	return func(ctx context.Context) error {
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	}
}

// loadKeys reads certificates, keys and passwords, and follows their files.
func (n *life) loadKeys() (err error) {
	if n.verifier, err = identity.Load(n.cfg.TLS, n.cfg.Auth, n.log); err != nil {
		return err
	}
	n.background(n.verifier.Run)
	switch exposed := !config.IsLoopback(n.cfg.Listen.Host); {
	case exposed && !n.verifier.On():
		n.log.Warn("there is no authentication, so anyone who reaches the node can read, change and delete everything", "host", n.cfg.Listen.Host)
	case exposed && !n.cfg.TLS.Required:
		n.log.Warn("tokens, passwords and messages can cross the network in the clear; set tls.required", "host", n.cfg.Listen.Host)
	}
	return nil
}

// background runs work until the node stops.
func (n *life) background(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	n.onStop(running.Wait)
	n.onStop(cancel)
}
