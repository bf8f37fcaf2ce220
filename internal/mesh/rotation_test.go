package mesh

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A secretFile is a keyring that a test can change.
type secretFile struct{ atomic.Pointer[Keyring] }

func (f *secretFile) set(keys ...int) *secretFile {
	var ring Keyring
	for _, i := range keys {
		ring = append(ring, rotationKeys()[i])
	}
	f.Store(&ring)
	return f
}

func (f *secretFile) get() Keyring { return *f.Load() }

const oldKey, newKey = 0, 1

var rotationKeys = sync.OnceValue(func() Keyring {
	ring, err := NewKeyring([][]byte{[]byte("the old secret of it"), []byte("the new secret of it")})
	if err != nil {
		panic(err)
	}
	return ring
})

func TestALinkBetweenActorsEndsWithTheKeyThatItsPeerShowed(t *testing.T) {
	for _, side := range []string{"server", "client"} {
		t.Run(side, func(t *testing.T) {
			files := map[string]*secretFile{"server": new(secretFile).set(oldKey), "client": new(secretFile).set(oldKey)}
			ends := map[string]*pinnedTLS{"server": newPinnedTLS(files["server"].get, "server:1"), "client": newPinnedTLS(files["client"].get, "client:1")}
			near, far := net.Pipe()
			defer near.Close()
			go func() {
				if conn, _, err := ends["server"].ServerHandshake(far); err == nil {
					_, _ = io.Copy(conn, conn) // The client sees how it ends.
				}
			}()
			conn, _, err := ends["client"].ClientHandshake(t.Context(), "server:1", near)
			require.NoError(t, err)
			echoes := make(chan error)
			echoWith := func(keys ...int) error {
				files[side].set(keys...)
				ends[side].closeRetired()
				go func() {
					_, err := conn.Read(make([]byte, 1))
					echoes <- err
				}()
				_, err := conn.Write([]byte{1})
				return errors.Join(err, <-echoes)
			}

			require.NoError(t, echoWith(oldKey, newKey))
			require.NoError(t, echoWith(newKey, oldKey))
			require.Error(t, echoWith(newKey))
		})
	}
}

func TestARouteEndsWithTheKeyThatItsPeerShowed(t *testing.T) {
	for _, side := range []string{"accepting", "dialling"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			files := map[string]*secretFile{"accepting": new(secretFile).set(oldKey), "dialling": new(secretFile).set(oldKey)}
			nodes := map[string]*NATS{}
			var peers []string
			for _, name := range []string{"accepting", "dialling"} {
				n, err := Connect(NATSConfig{Name: name, Host: "127.0.0.1", Advertise: "127.0.0.1", Peers: peers, Keys: files[name].get, Log: slog.New(slog.DiscardHandler)})
				require.NoError(t, err)
				t.Cleanup(n.Close)
				nodes[name], peers = n, []string{fmt.Sprint("127.0.0.1:", n.embedded.cfg.Port)}
			}
			server := nodes[side].embedded.current.Load()
			awaitPeers := func(want int) {
				require.Eventually(t, func() bool { return server.NumRemotes() == want }, time.Minute, 5*time.Millisecond)
			}
			awaitPeers(1)

			files[side].set(newKey)
			awaitPeers(0)

			for _, file := range files {
				file.set(newKey)
			}
			awaitPeers(1)
			require.Same(t, server, nodes[side].embedded.current.Load(), "it needs no restart")
		})
	}
}
