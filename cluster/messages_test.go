package cluster

import (
	"slices"
	"testing"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/mesh/meshtest"
)

func TestMessagesCrossNodesWholeAndKeepTheirNames(t *testing.T) {
	meshtest.Check(t, slices.Concat(messages, catalog.Messages, []any{heartbeat{}})...)
}
