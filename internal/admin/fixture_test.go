package admin_test

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

const topics = "/admin/v2/persistent/public/default"

// start makes t parallel, and gives it a node and Pulsar's admin client.
func start(t *testing.T, adjust ...func(*config.Config)) (*rig.Node, pulsaradmin.Client) {
	t.Helper()
	t.Parallel()
	node := rig.Start(t, adjust...)
	return node, must(pulsaradmin.NewClient(&pulsaradmin.Config{WebServiceURL: node.AdminURL}))(t)
}

// must takes a call's results, and fails the test that is given next on an error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func topic(t *testing.T, name string) utils.TopicName { return *must(utils.GetTopicName(name))(t) }

func send(t *testing.T, p pulsar.Producer, payloads ...string) (ids []pulsar.MessageID) {
	t.Helper()
	for _, payload := range payloads {
		ids = append(ids, must(p.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payload)}))(t))
	}
	return ids
}
