package node

import (
	"testing"

	"github.com/geminga-mq/geminga/internal/mesh/meshtest"
)

func TestMessagesCrossNodesWholeAndKeepTheirNames(t *testing.T) { meshtest.Check(t, messages...) }
