package cli

import (
	"strings"
	"unicode"
)

// Printable keeps a user's text from steering the terminal, or passing for two lines.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
