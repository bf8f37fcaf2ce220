package clientcmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

func execute(ctx context.Context, url string, in io.Reader, out io.Writer, args string) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	root := &cobra.Command{Use: "geminga", SilenceUsage: true, SilenceErrors: true}
	AddTo(root)
	root.SetIn(in)
	root.SetOut(out)
	root.SetArgs(append([]string{"--url", url}, strings.Fields(args)...))
	return root.ExecuteContext(ctx)
}

// run returns the output of a command that must succeed.
func run(t *testing.T, node *rig.Node, input, args string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, execute(t.Context(), node.URL, strings.NewReader(input), &out, args))
	return out.String()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestEachLineIsAMessage(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	require.Empty(t, run(t, node, "one\r\n\n two \nno ending", "produce orders"))
	require.Equal(t, "one\n\n two \nno ending\n", run(t, node, "", "consume orders -s billing --from earliest -n 4"))
}

func TestConsumeContinuesWhereItStopped(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	var input strings.Builder
	for n := range 5000 {
		fmt.Fprintln(&input, n)
	}
	run(t, node, input.String(), "produce orders")
	for _, kind := range []string{"exclusive", "shared", "failover", "key_shared"} {
		var output string
		for _, count := range []int{1, 2, 1497, 3500} {
			output += run(t, node, "", fmt.Sprintf("consume orders -s %s --type %[1]s --from earliest -n %d", kind, count))
		}
		require.Equal(t, input.String(), output, kind)
	}
}

func TestProduceSetsTheKey(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	consumer := node.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing"})
	run(t, node, "hello\n", "produce orders --key ann")
	msg, err := consumer.Receive(t.Context())
	require.NoError(t, err)
	require.Equal(t, "ann", msg.Key())
}

func TestProduceSaysHowFarItGot(t *testing.T) {
	t.Parallel()
	node := rig.Start(t, func(c *config.Config) { c.Broker.MaxMessageSize = config.KiB })
	err := execute(t.Context(), node.URL, strings.NewReader("short\n"+strings.Repeat("x", 2000)), io.Discard, "produce orders")
	require.ErrorContains(t, err, "line 2 is longer than the broker allows")
	require.ErrorContains(t, err, "1 of 2 lines read were confirmed")

	broken := io.MultiReader(strings.NewReader("whole\nhal"), iotest.ErrReader(io.ErrUnexpectedEOF))
	err = execute(t.Context(), node.URL, broken, io.Discard, "produce orders")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.ErrorContains(t, err, "1 of 2 lines read were confirmed")
}

func TestConsumeAcksOnlyWhatItPrinted(t *testing.T) {
	t.Parallel()
	const consume = "consume orders -s billing --from earliest"
	node := rig.Start(t)
	run(t, node, "one\n", "produce orders")
	closed := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	require.ErrorIs(t, execute(t.Context(), node.URL, nil, closed, consume), io.ErrClosedPipe)

	var printed string
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	require.NoError(t, execute(ctx, node.URL, nil, writerFunc(func(p []byte) (int, error) {
		printed += string(p)
		interrupt()
		return len(p), nil
	}), consume))
	require.Equal(t, "one\n", printed)

	run(t, node, "two\n", "produce orders")
	require.Equal(t, "two\n", run(t, node, "", consume+" -n 1"))
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	holder := node.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "taken"})
	refused := func(status cli.Status, want, args string) {
		err := execute(t.Context(), node.URL, strings.NewReader(""), io.Discard, args)
		require.ErrorContains(t, err, want, args)
		require.Equal(t, status, cli.StatusOf(err), args)
	}
	for args, want := range map[string]string{
		"produce":                           "want one topic, got 0",
		"consume orders -s a --from middle": "want earliest|latest",
	} {
		require.ErrorContains(t, execute(t.Context(), node.URL, nil, io.Discard, args), want, args)
	}
	refused(cli.NotFound, "its namespace does not exist", "produce public/missing/orders")
	refused(cli.BadUsage, "write it as topic", "produce ..")
	refused(cli.BadUsage, "want pulsar://HOST:PORT", "produce orders --url "+node.AdminURL)
	refused(cli.BadUsage, "name one with -s NAME", "consume orders")
	refused(cli.BadUsage, "want at least 1", "consume orders -s a -n 0")
	refused(cli.BadUsage, "--window is 0", "perf produce orders --window 0")
	refused(cli.Failed, "exclusively", "consume orders -s taken")
	holder.Close()
	node.Stop()
	refused(cli.Unavailable, "no broker at "+node.URL, "produce orders")
}
