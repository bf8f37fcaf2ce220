package gateway_test

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/bits"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	inDefault     = "persistent://public/default/"
	namespacePath = "/admin/v2/persistent/public/default/"
)

func (c *client) list(msg *pb.Topics) *pb.TopicsResponse {
	c.t.Helper()
	msg.Namespace = cmp.Or(msg.Namespace, "public/default")
	c.write(encode(&pb.Command{Body: &pb.Command_Topics{Topics: msg}}))
	f := c.next()
	require.NotNil(c.t, f.GetTopicsResponse(), "got %v", f)
	return f.GetTopicsResponse()
}

func (c *client) askWatch(watcher uint64, pattern string) uint64 {
	c.write(encode(&pb.Command{Body: &pb.Command_Watch{Watch: &pb.Watch{
		Request: c.request(), Watcher: watcher, Namespace: "public/default", Pattern: pattern,
	}}}))
	return c.lastRequest
}

func hash(topics ...string) string {
	return fmt.Sprintf("%08x", bits.ReverseBytes32(crc32.Checksum([]byte(strings.Join(topics, ",")), crc32.MakeTable(crc32.Castagnoli))))
}

func TestTopicLists(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	n.Do(http.MethodPut, namespacePath+"b/partitions", 2)
	n.Do(http.MethodPut, namespacePath+"ab", nil)
	const volatile = "non-persistent://public/default/b"
	c := connect(t, n).produce(&pb.Producer{Topic: volatile})
	partitions := []string{inDefault + "b-partition-0", inDefault + "b-partition-1"}
	persistent := append([]string{inDefault + "ab"}, partitions...)

	for _, tc := range []struct {
		query    *pb.Topics
		want     []string
		filtered bool
	}{
		{&pb.Topics{}, persistent, false},
		{&pb.Topics{Mode: pb.Topics_MODE_NON_PERSISTENT}, []string{volatile}, false},
		{&pb.Topics{Pattern: inDefault + "b"}, partitions, true},
		{&pb.Topics{Pattern: `\Q` + inDefault + `\E.`}, partitions, true},
		{&pb.Topics{Pattern: "public/default/b", Mode: pb.Topics_MODE_ALL}, append([]string{volatile}, partitions...), true},
		{&pb.Topics{Pattern: inDefault + "a"}, nil, true},
		{&pb.Topics{Pattern: inDefault + "b|" + inDefault + "ab"}, persistent, false},
		{&pb.Topics{Pattern: inDefault + "(?!a).*"}, persistent, false},
	} {
		got := c.list(tc.query)
		require.Equal(t, tc.want, got.Topics, tc.query)
		require.Equal(t, tc.filtered, got.GetFiltered(), tc.query)
		require.Equal(t, hash(tc.want...), got.Hash, tc.query)
		require.True(t, got.GetChanged(), tc.query)
	}
	same := c.list(&pb.Topics{Hash: hash(persistent...)})
	require.Equal(t, new(false), same.Changed)
	require.Empty(t, same.Topics)
}

func TestAWatcherHearsOfMatchingTopicsUntilItIsClosed(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	n.Do(http.MethodPut, namespacePath+"a1", nil)
	c := connect(t, n)
	c.expectError(c.askWatch(1, "(?!a)"), pb.Code_CODE_NOT_ALLOWED)
	c.askWatch(1, inDefault+"a.*")
	require.Equal(t, []string{inDefault + "a1"}, c.next().GetWatchSuccess().GetTopics())

	n.Do(http.MethodPut, namespacePath+"other", nil)
	n.Do(http.MethodPut, namespacePath+"a2", nil)
	update := c.next().GetWatchUpdate()
	require.Equal(t, []string{inDefault + "a2"}, update.GetAdded())
	require.Equal(t, hash(inDefault+"a1", inDefault+"a2"), update.GetHash())

	n.Do(http.MethodDelete, namespacePath+"a1", nil)
	update = c.next().GetWatchUpdate()
	require.Equal(t, []string{inDefault + "a1"}, update.GetRemoved())
	require.Empty(t, update.GetAdded())

	c.write(encode(&pb.Command{Body: &pb.Command_WatchClose{WatchClose: &pb.WatchClose{Request: 99, Watcher: 1}}}))
	c.expectSuccess(99)
	c.askWatch(2, inDefault+"a3")
	require.NotNil(t, c.next().GetWatchSuccess())
	n.Do(http.MethodPut, namespacePath+"a3", nil)
	require.EqualValues(t, 2, c.next().GetWatchUpdate().GetWatcher())
	c.expectNothing()
}

func TestAWatcherHearsOfATopicThatIsMadeAgainAtOnce(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	n.Do(http.MethodPut, namespacePath+"a1", nil)
	n.Do(http.MethodPut, namespacePath+"a2", nil)
	c := connect(t, n)
	c.askWatch(1, inDefault+"a.*")
	require.NotNil(t, c.next().GetWatchSuccess())

	n.Do(http.MethodDelete, namespacePath+"a1", nil)
	n.Do(http.MethodPut, namespacePath+"a1", nil)
	update := c.next().GetWatchUpdate()
	require.Equal(t, []string{inDefault + "a1"}, update.GetRemoved())
	require.Equal(t, hash(inDefault+"a2"), update.GetHash())
	update = c.next().GetWatchUpdate()
	require.Equal(t, []string{inDefault + "a1"}, update.GetAdded())
	require.Equal(t, hash(inDefault+"a1", inDefault+"a2"), update.GetHash())
}
