package clientcmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

const (
	dialTimeout = 3 * time.Second
	// attachTimeout bounds each request made to create a producer or consumer.
	attachTimeout = 10 * time.Second
	// confirmTimeout is how long the broker may owe a receipt. It outlasts a restart.
	confirmTimeout = 30 * time.Second
	closeTimeout   = 3 * time.Second
)

// A broker is the place that the commands connect to.
type broker struct {
	url  string
	root *cobra.Command
}

// withClient calls use with a client, and then closes the client along with its
// producers and consumers. The context of use ends if the broker denies the client,
// which would otherwise retry or stop in silence.
func (b *broker) withClient(ctx context.Context, use func(context.Context, pulsar.Client) error) error {
	credentials, err := rest.CredentialsOf(b.root)
	if err == nil {
		err = b.probe(ctx, credentials)
	}
	if err != nil {
		return err
	}
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	watch := denialWatch{deny: deny, probe: func() error { return b.probe(ctx, credentials) }, warnings: b.root.ErrOrStderr()}
	opts := pulsar.ClientOptions{
		URL:               b.url,
		ConnectionTimeout: dialTimeout,
		OperationTimeout:  attachTimeout,
		Logger:            log.NewLoggerWithSlog(slog.New(watch)),
		MemoryLimitBytes:  -1, // at its limit the client blocks; a sender keeps its own
	}
	if err := secure(&opts, credentials); err != nil {
		return err
	}
	client, err := pulsar.NewClient(opts)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", b.url, err)
	}
	defer func() {
		// Nothing is lost if this gives up: use has waited for its receipts.
		_ = finishWithin(closeTimeout, func() error { client.Close(); return nil })
	}()
	err = use(ctx, client)
	if cause := context.Cause(ctx); denied(cause) && !denied(err) {
		return errors.Join(cause, err)
	}
	return err
}

func secure(opts *pulsar.ClientOptions, c rest.Credentials) (err error) {
	// Unless told to, the client takes a trusted certificate for any host.
	opts.TLSTrustCertsFilePath, opts.TLSValidateHostname = c.CA, true
	switch user, password, _ := strings.Cut(c.Login, ":"); {
	case c.Token != "":
		opts.Authentication = pulsar.NewAuthenticationToken(c.Token)
	case c.Login != "":
		opts.Authentication, err = pulsar.NewAuthenticationBasic(user, password)
	case c.Cert != "":
		opts.Authentication = pulsar.NewAuthenticationTLS(c.Cert, c.Key)
	}
	return err
}

// addresses returns the host:port pairs of a service URL. It can list several,
// which net/url does not parse.
func addresses(url string) ([]string, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	hosts, _, _ := strings.Cut(rest, "/")
	port, known := map[string]string{"pulsar": "6650", "pulsar+ssl": "6651"}[scheme]
	addrs := strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' || r == ';' })
	if !known || len(addrs) == 0 {
		return nil, cli.Usage("--url or GEMINGA_URL is %q: want pulsar://HOST:PORT", url)
	}
	for i, addr := range addrs {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			addrs[i] = addr + ":" + port
		}
	}
	return addrs, nil
}
