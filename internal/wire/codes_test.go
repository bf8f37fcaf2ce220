package wire

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestCodeFindsTheFaultInAChain(t *testing.T) {
	t.Parallel()
	require.Equal(t, pb.Code_CODE_SERVICE_NOT_READY, *Code(fmt.Errorf("open: %w", fault.New(fault.Unavailable, "restarting"))))
	require.Equal(t, pb.Code_CODE_UNKNOWN, *Code(io.EOF))
}
