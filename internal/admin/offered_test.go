package admin

import (
	"strings"
	"testing"

	"github.com/geminga-mq/geminga/test/offered"
)

func TestOfferedRoutes(t *testing.T) {
	var lines []string
	for pattern := range newServer(Config{}).rules {
		method, path, _ := strings.Cut(pattern, " ")
		lines = append(lines, path+" "+method)
	}
	offered.Check(t, "routes", lines)
}
