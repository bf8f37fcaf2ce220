package gateway_test

import (
	"context"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

// The C++ client, and so Python's, names no uncompressed size unless it compresses.
func TestTheGoClientJoinsChunksThatNameNoUncompressedSize(t *testing.T) {
	t.Parallel()
	const totalSize, whole = 28, "onetwosix"
	n := rig.Start(t)
	consumer := n.Consumer(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: subscription})
	c := connect(t, n).produce(&pb.Producer{})
	for i := range int32(3) {
		m := &pb.Metadata{ProducerName: []byte("p"), Sequence: 1, PublishTime: 1, ChunkedMessage: []byte("m"), ChunkIndex: i, ChunkCount: 3}
		m.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, totalSize, protowire.VarintType), uint64(len(whole))))
		c.write(sendOf(&pb.Send{Sequence: 1}, entryOf(m, whole[3*i:3*i+3])))
		c.expectReceipt(1)
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	m, err := consumer.Receive(ctx)
	require.NoError(t, err)
	require.Equal(t, whole, string(m.Payload()))
}
