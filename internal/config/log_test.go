package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoggerHonoursLevelAndFormat(t *testing.T) {
	for _, tt := range []struct {
		log   Log
		lines int
		want  string
	}{
		{Log{"debug", "text"}, 4, "level=DEBUG"},
		{Log{"info", "text"}, 3, "level=INFO"},
		{Log{"warn", "json"}, 2, `"level":"WARN"`},
		{Log{"error", "json"}, 1, `"level":"ERROR"`},
	} {
		var out strings.Builder
		logger := NewLogger(tt.log, &out)
		logger.Debug("m")
		logger.Info("m")
		logger.Warn("m")
		logger.Error("m")
		require.Equal(t, tt.lines, strings.Count(out.String(), "\n"), tt.log)
		require.Contains(t, out.String(), tt.want)
	}
}
