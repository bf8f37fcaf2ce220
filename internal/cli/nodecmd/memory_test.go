package nodecmd

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

func TestTheHeapLimitIsInsideAllButSmallBudgets(t *testing.T) {
	for budget, limit := range map[config.Size]config.Size{64: 72, 256: 288, 384: 368, 512: 448, 4096: 3584} {
		require.EqualValues(t, limit*config.MiB, heapLimit(budget*config.MiB))
	}
}
