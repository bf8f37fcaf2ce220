package weave

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// alias is what woven files call package lockstep.
const alias = "_lockstep"

// A treatment names the functions of package lockstep that a call goes through.
type treatment struct {
	instead string // is called in the callee's place
	via     string // is given the callee, and calls it
	callee  string // wraps the callee
	args    [3]string
}

const (
	pebble    = "github.com/cockroachdb/pebble/v2"
	extraSync = "golang.org/x/sync"
)

var treatments = map[string]treatment{
	"time.Sleep":                {instead: "Sleep"},
	"time.After":                {args: [3]string{"Apart"}},
	"time.NewTimer":             {args: [3]string{"Apart"}},
	"(*time.Timer).Reset":       {args: [3]string{"Apart"}},
	"time.AfterFunc":            {args: [3]string{"Apart", "Task"}},
	"time.Tick":                 {args: [3]string{"Phased"}},
	"time.NewTicker":            {args: [3]string{"Phased"}},
	"(*time.Ticker).Reset":      {args: [3]string{"Phased"}},
	"context.WithTimeout":       {args: [3]string{1: "Apart"}},
	"context.WithTimeoutCause":  {args: [3]string{1: "Apart"}},
	"context.WithDeadline":      {args: [3]string{1: "ApartAt"}},
	"context.WithDeadlineCause": {args: [3]string{1: "ApartAt"}},
	"context.AfterFunc":         {args: [3]string{1: "Task"}},

	"maps.All":         {instead: "All"},
	"maps.Keys":        {instead: "Keys"},
	"maps.Values":      {instead: "Values"},
	"crypto/rand.Text": {instead: "Text"},

	"(*sync.Mutex).Lock":      {via: "Lock"},
	"(*sync.Mutex).Unlock":    {via: "Unlock"},
	"(*sync.RWMutex).Lock":    {via: "Lock"},
	"(*sync.RWMutex).Unlock":  {via: "Unlock"},
	"(*sync.RWMutex).RLock":   {via: "Lock"},
	"(*sync.RWMutex).RUnlock": {via: "Unlock"},
	"(*sync.WaitGroup).Go":    {args: [3]string{"Task"}},
	"(*sync.WaitGroup).Wait":  {callee: "Blocking"},

	"(*" + extraSync + "/errgroup.Group).Go":          {callee: "Blocking", args: [3]string{"Task"}},
	"(*" + extraSync + "/errgroup.Group).Wait":        {callee: "Blocking"},
	"(*" + extraSync + "/semaphore.Weighted).Acquire": {callee: "Blocking"},
	"(*" + extraSync + "/singleflight.Group).Do":      {callee: "Blocking", args: [3]string{1: "Task"}},

	"(*" + pebble + ".Batch).Commit":   {callee: "Write"},
	"(*" + pebble + ".DB).Apply":       {callee: "Write"},
	"(*" + pebble + ".DB).Set":         {callee: "Write"},
	"(*" + pebble + ".DB).Delete":      {callee: "Write"},
	"(*" + pebble + ".DB).DeleteRange": {callee: "Write"},
	"(*" + pebble + ".DB).LogData":     {callee: "Write"},
}

type rewriter struct {
	*text
	info *types.Info
	// spared are the sends and receives that a select makes, and what is sorted at once.
	spared map[ast.Node]bool
	// uses counts what is left of each import's.
	uses map[string]int
}

// rewrite returns nil for a file that needs no change.
func rewrite(file *ast.File, info *types.Info, t *text) []byte {
	r := rewriter{text: t, info: info, spared: map[ast.Node]bool{}, uses: map[string]int{}}
	var path []ast.Node
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil {
			// Inner nodes come first, so that outer ones can move them.
			r.change(path[len(path)-1])
			path = path[:len(path)-1]
			return true
		}
		switch n := n.(type) {
		case *ast.CommClause:
			r.spared[operation(n)] = true
		case *ast.CallExpr:
			if types.ExprString(n.Fun) == "slices.Sorted" {
				r.spared[n.Args[0]] = true
			}
		}
		path = append(path, n)
		return true
	})
	if len(t.edits) == 0 {
		return nil
	}
	for _, spec := range file.Imports {
		if left, used := r.uses[strings.Trim(spec.Path.Value, `"`)]; used && left == 0 {
			t.set(spec, "_ "+spec.Path.Value)
		}
	}
	t.set(file.Name, fmt.Sprintf("%s; import %s %q", file.Name.Name, alias, lockstep))
	return []byte(t.between(file.FileStart, file.FileEnd))
}

func (r rewriter) change(n ast.Node) {
	if r.spared[n] {
		return
	}
	switch n := n.(type) {
	case *ast.Ident:
		if name, ok := r.info.Uses[n].(*types.PkgName); ok {
			r.uses[name.Imported().Path()]++
		}
	case *ast.CallExpr:
		r.call(n)
	case *ast.GoStmt:
		if !r.info.Types[n.Call.Fun].IsBuiltin() {
			r.wrap(n.Call.Fun, "Task")
		}
	case *ast.SelectStmt:
		r.selection(n)
	case *ast.SendStmt:
		r.set(n, fmt.Sprintf("%s.Select(true, %s)", alias, r.sending(n)))
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			r.receive(n)
		}
	case *ast.RangeStmt:
		switch core(r.info.TypeOf(n.X)).(type) {
		case *types.Map:
			r.wrap(n.X, "All")
		case *types.Chan:
			r.wrap(n.X, "Received")
		}
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			r.store(target)
		}
	case *ast.IncDecStmt:
		r.store(n.X)
	}
}

// core sees through a type parameter such as M ~map[K]V.
func core(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Interface:
		if t.NumEmbeddeds() == 1 {
			return core(t.EmbeddedType(0))
		}
	case *types.Union:
		return core(t.Term(0).Type())
	}
	return t.Underlying()
}

func (r rewriter) call(call *ast.CallExpr) {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return
	}
	callee, ok := r.info.Uses[selector.Sel].(*types.Func)
	if !ok {
		return
	}
	name := callee.FullName()
	how := treatments[name]
	switch {
	case name == "(*sync.Cond).Wait":
		r.set(call, fmt.Sprintf("%s.Await(%s, %s.L)", alias, r.of(selector), r.of(selector.X)))
	case strings.HasPrefix(name, "math/rand/v2.") && !strings.HasPrefix(callee.Name(), "New"):
		r.set(selector.X, alias+".Rand()")
		r.uses[callee.Pkg().Path()]--
	case how.instead != "":
		r.set(selector, alias+"."+how.instead)
		r.uses[callee.Pkg().Path()]--
	case how.via != "":
		r.set(call, fmt.Sprintf("%s.%s(%s)", alias, how.via, r.of(selector)))
	case how.callee != "":
		r.wrap(selector, how.callee)
	}
	for i, wrapper := range how.args {
		if wrapper != "" {
			r.wrap(call.Args[i], wrapper)
		}
	}
}

func (r rewriter) receive(n *ast.UnaryExpr) {
	function := "Receive"
	if _, two := r.info.TypeOf(n).(*types.Tuple); two {
		function = "ReceiveOK"
	}
	r.set(n, fmt.Sprintf("%s.%s(%s)", alias, function, r.of(n.X)))
}

func (r rewriter) sending(n *ast.SendStmt) string {
	return fmt.Sprintf("%s.To(%s).Of(%s)", alias, r.of(n.Chan), r.of(n.Value))
}

// operation returns a clause's send or receive, or nil for the default.
func operation(clause *ast.CommClause) ast.Node {
	switch comm := clause.Comm.(type) {
	case *ast.ExprStmt:
		return comm.X
	case *ast.AssignStmt:
		return comm.Rhs[0]
	}
	return clause.Comm
}

// selection makes a switch of a select.
func (r rewriter) selection(n *ast.SelectStmt) {
	var names, cases []string
	wait := true
	for _, stmt := range n.Body.List {
		clause := stmt.(*ast.CommClause)
		name, head := fmt.Sprintf("_case%d", len(names)), fmt.Sprintf("case %d:", len(names))
		switch op := operation(clause).(type) {
		case *ast.SendStmt:
			cases = append(cases, r.sending(op))
		case *ast.UnaryExpr:
			cases = append(cases, fmt.Sprintf("%s.From(%s)", alias, r.of(op.X)))
		default:
			wait = false
			continue
		}
		if assign, ok := clause.Comm.(*ast.AssignStmt); ok {
			results := []string{name + ".Value", name + ".OK"}[:len(assign.Lhs)]
			head += r.between(assign.Pos(), assign.Rhs[0].Pos()) + strings.Join(results, ", ") + ";"
		}
		names = append(names, name)
		r.replace(clause.Case, clause.Colon+1, head)
	}
	list := strings.Join(names, ", ")
	head := fmt.Sprintf("switch %s := %s; %s.Select(%t, %s) {", list, strings.Join(cases, ", "), alias, wait, list)
	if wait {
		head += `default: panic("no case was taken");` // So that it can end a function, as the select could.
	}
	r.replace(n.Select, n.Body.Lbrace+1, head)
}

// store notes the pointers in the key of an assignment to a map.
func (r rewriter) store(target ast.Expr) {
	if index, ok := target.(*ast.IndexExpr); ok {
		if m, ok := core(r.info.TypeOf(index.X)).(*types.Map); ok && mayPoint(m.Key()) && !r.info.Types[index.Index].IsNil() {
			r.wrap(index.Index, "Known")
		}
	}
}

func mayPoint(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Array:
		return mayPoint(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if mayPoint(field.Type()) {
				return true
			}
		}
		return false
	}
	return true
}
