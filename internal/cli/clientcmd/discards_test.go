package clientcmd

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

func TestConsumeTellsOfAMessageThatItsClientDiscards(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	producer := node.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
	for _, payload := range []string{"", "one"} {
		_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Key: "ann", Payload: []byte(payload)})
		require.NoError(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	var out, warnings strings.Builder
	root := &cobra.Command{Use: "geminga"}
	AddTo(root)
	root.SetOut(&out)
	root.SetErr(&warnings)
	root.SetArgs(strings.Fields("--url " + node.URL + " consume orders -s billing --from earliest -n 1"))
	require.NoError(t, root.ExecuteContext(ctx))
	require.Equal(t, "one\n", out.String())
	require.Regexp(t, `^message \d+:0 is acknowledged and not printed`, warnings.String())
}
