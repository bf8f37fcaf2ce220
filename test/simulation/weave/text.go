package weave

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A text is a file's source, and changes to it that do not overlap.
type text struct {
	lines  *token.File
	source []byte
	edits  []edit
}

type edit struct {
	from, to token.Pos
	with     string
}

// between returns a part of the source, as it has been changed so far.
func (t *text) between(from, to token.Pos) string {
	slices.SortFunc(t.edits, func(a, b edit) int { return int(a.from - b.from) })
	var out strings.Builder
	for _, e := range t.edits {
		if from <= e.from && e.to <= to {
			out.Write(t.source[t.lines.Offset(from):t.lines.Offset(e.from)])
			out.WriteString(e.with)
			from = e.to
		}
	}
	out.Write(t.source[t.lines.Offset(from):t.lines.Offset(to)])
	return out.String()
}

func (t *text) of(n ast.Node) string { return t.between(n.Pos(), n.End()) }

// replace supersedes the changes within the part.
func (t *text) replace(from, to token.Pos, with string) {
	t.edits = slices.DeleteFunc(t.edits, func(e edit) bool { return from <= e.from && e.to <= to })
	t.edits = append(t.edits, edit{from, to, with})
}

func (t *text) set(n ast.Node, with string) { t.replace(n.Pos(), n.End(), with) }

// wrap passes an expression through a function of package lockstep.
func (t *text) wrap(n ast.Node, function string) { t.set(n, alias+"."+function+"("+t.of(n)+")") }
