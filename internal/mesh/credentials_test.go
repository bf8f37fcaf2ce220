package mesh

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestANodeTakesNoConnectionThatIsMeantForAnother(t *testing.T) {
	keys := new(secretFile).set(oldKey).get
	addresses := []string{"n1.example.com:7651", "N_2:7651", "10.0.0.1:7651", "10.0.0.1:7652", "[fd00::1]:7651"}
	for _, own := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		server := grpc.NewServer(grpc.Creds(newPinnedTLS(keys, own)))
		go func() { _ = server.Serve(listener) }() // Stop ends it.
		t.Cleanup(server.Stop)

		for _, dialled := range addresses {
			conn, err := grpc.NewClient("passthrough:///"+dialled, grpc.WithTransportCredentials(newPinnedTLS(keys, "caller:7651")),
				grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
				}))
			require.NoError(t, err)
			want := codes.Unavailable
			if dialled == own {
				want = codes.Unimplemented // The server itself has answered.
			}
			err = conn.Invoke(t.Context(), "/any/thing", &emptypb.Empty{}, &emptypb.Empty{})
			require.Equal(t, want, status.Code(err), "%s at %s: %v", dialled, own, err)
			require.NoError(t, conn.Close())
		}
	}
}
