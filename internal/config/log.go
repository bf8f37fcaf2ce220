package config

import (
	"io"
	"log/slog"
)

// NewLogger returns a logger that writes to w at l's level and in l's format.
func NewLogger(l Log, w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(l.Level)) // It stays info, and Validate says why.
	opts := &slog.HandlerOptions{Level: level}
	if l.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, opts))
	}
	return slog.New(slog.NewTextHandler(w, opts))
}
