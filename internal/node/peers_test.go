package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestANodeFindsItsOtherPeers(t *testing.T) {
	const ttl = 30 * time.Second
	for _, tt := range []struct {
		name, peers, others string
		wait                time.Duration
	}{
		{"by its name", "n2:1 n1:1 n2:1 n1:2", "n1:2 n2:1", 0},
		{"by another name", "alias:1 n2:1", "n2:1", 0},
		{"by its name and its address", "n1:1 10.0.0.1:1 n2:1", "n2:1", 0},
		{"among names that do not resolve yet", "n1:1 unborn:1", "unborn:1", 0},
		{"at the address that a peer had", "n1:1 n2:1 moved:1", "moved:1 n2:1", ttl},
		{"listed twice", "n1:1 alias:1 n2:1", "n2:1", maxStaleDNS + lookupInterval},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				lookup := func(_ context.Context, host string) ([]string, error) {
					switch {
					case net.ParseIP(host) != nil:
						return []string{host}, nil
					case host == "unborn":
						return nil, errors.New("no such host")
					case host == "n1", host == "alias", host == "moved" && time.Since(began) < ttl:
						return []string{"10.0.0.1"}, nil
					}
					return []string{"10.0.0.2"}, nil
				}
				others, err := self{"n1", 1, lookup, slog.New(slog.DiscardHandler)}.otherPeers(t.Context(), strings.Fields(tt.peers))
				require.NoError(t, err)
				require.Equal(t, strings.Fields(tt.others), others)
				require.Equal(t, tt.wait, time.Since(began))
			})
		})
	}
}
