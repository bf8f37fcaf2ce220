package offered

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

const module = "github.com/geminga-mq/geminga"

// A description lists what programs can rely on in some packages. It leaves out what
// they cannot see: the names of parameters, of type parameters, and of the module's
// other types. One of those goes by its alias, or else by the place where it is met.
type description struct {
	lines []string
	names map[*types.TypeName]string
}

func describe(packages ...*types.Package) []string {
	d := description{names: map[*types.TypeName]string{}}
	var objects []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() {
				objects = append(objects, o)
			}
		}
	}
	var offered []*types.Named
	for _, o := range objects {
		if _, isType := o.(*types.TypeName); !isType {
			continue
		}
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok && (named.Obj() == o || !slices.Contains(packages, named.Obj().Pkg())) {
			d.names[named.Obj()] = qualified(o)
			offered = append(offered, named)
		}
	}
	for _, o := range objects {
		switch name := qualified(o); o := o.(type) {
		case *types.Const:
			d.add("%s const %s = %s", name, d.spell(o.Type(), name), o.Val().ExactString())
		case *types.Var:
			d.add("%s var %s", name, d.spell(o.Type(), name))
		case *types.Func:
			d.add("%s %s", name, d.spell(o.Type(), name))
		case *types.TypeName:
			if named, ok := types.Unalias(o.Type()).(*types.Named); ok && d.names[named.Obj()] == name {
				d.addType(name, named)
			} else {
				d.add("%s type = %s", name, d.spell(o.Type(), name))
			}
		}
	}
	d.addImplementations(offered)
	return d.lines
}

func qualified(o types.Object) string { return o.Pkg().Name() + "." + o.Name() }

func (d *description) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *description) addType(name string, t *types.Named) {
	head := name + " type" + d.spellTypeParams(t.TypeParams(), name)
	switch u := t.Underlying().(type) {
	case *types.Interface:
		// All on one line, since a new method breaks those who implement the rest.
		d.add("%s %s", head, d.spell(u, name))
		return
	case *types.Struct:
		d.add("%s struct", head)
		// The sections of a Config, which have no name to go by, must be free to gain a list.
		named := !strings.HasPrefix(d.names[t.Obj()], "typeof(")
		if named && types.Comparable(t) && !slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return !f.Exported() }) {
			d.add("%s is comparable", name)
		}
		d.addFields(name, u)
	case *types.Signature:
		if takesHidden(u) {
			d.add("%s func(hidden)", head)
			break
		}
		d.add("%s %s", head, d.spell(u, name))
	default:
		d.add("%s %s", head, d.spell(u, name))
	}
	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if o := m.Obj(); o.Exported() {
			kind, place := "method", name+"."+o.Name()
			if onValue.Lookup(o.Pkg(), o.Name()) == nil {
				kind = "pointer method"
			}
			d.add("%s %s %s", place, kind, d.spell(m.Type(), place))
		}
	}
}

// takesHidden holds for an option: a function that no program can write or call.
func takesHidden(s *types.Signature) bool {
	for p := range s.Params().Variables() {
		if pointer, ok := p.Type().(*types.Pointer); ok {
			if named, ok := pointer.Elem().(*types.Named); ok && !named.Obj().Exported() {
				return true
			}
		}
	}
	return false
}

func (d *description) addFields(name string, s *types.Struct) {
	for f := range s.Fields() {
		place := name + "." + f.Name()
		switch inner, isStruct := f.Type().Underlying().(*types.Struct); {
		case f.Exported() && f.Embedded():
			d.add("%s embedded %s", place, d.spell(f.Type(), place))
		case f.Exported():
			d.add("%s field %s", place, d.spell(f.Type(), place))
		case f.Embedded() && isStruct:
			d.addFields(name, inner)
		}
	}
}

// addImplementations covers the interfaces whose methods are hidden.
func (d *description) addImplementations(offered []*types.Named) {
	for _, t := range offered {
		instance := types.Type(t)
		if n := t.TypeParams().Len(); n > 0 {
			instance, _ = types.Instantiate(nil, t, slices.Repeat([]types.Type{types.Typ[types.Int]}, n), false) // Unvalidated, it cannot fail.
		}
		for _, other := range offered {
			wanted, ok := other.Underlying().(*types.Interface)
			if ok && other != t && (types.Implements(instance, wanted) || types.Implements(types.NewPointer(instance), wanted)) {
				d.add("%s implements %s", d.names[t.Obj()], d.names[other.Obj()])
			}
		}
	}
}

// spell writes a type that is met at place.
func (d *description) spell(t types.Type, place string) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		if t.Info()&types.IsUntyped != 0 || t.Kind() == types.UnsafePointer {
			return t.String()
		}
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index()+1)
	case *types.Pointer:
		return "*" + d.spell(t.Elem(), place)
	case *types.Slice:
		return "[]" + d.spell(t.Elem(), place)
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem(), place))
	case *types.Map:
		return "map[" + d.spell(t.Key(), place) + "]" + d.spell(t.Elem(), place)
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem(), place)
	case *types.Signature:
		return "func" + d.spellSignature(t, place)
	case *types.Interface:
		return d.spellInterface(t, place)
	case *types.Named:
		return d.spellNamed(t, place)
	default:
		return t.String()
	}
}

func (d *description) spellNamed(t *types.Named, place string) string {
	o := t.Obj()
	name, known := d.names[o]
	switch {
	case known:
	case o.Pkg() == nil:
		name = o.Name()
	case !strings.HasPrefix(o.Pkg().Path(), module):
		name = o.Pkg().Path() + "." + o.Name()
	default:
		name, d.names[o] = "typeof("+place+")", "typeof("+place+")"
		d.addType(place, t.Origin())
	}
	var args []string
	for arg := range t.TypeArgs().Types() {
		args = append(args, d.spell(arg, place))
	}
	return name + bracketed(args)
}

func (d *description) spellInterface(t *types.Interface, place string) string {
	var parts []string
	for m := range t.Methods() {
		if m.Exported() {
			parts = append(parts, m.Name()+d.spellSignature(m.Signature(), place))
		}
	}
	switch {
	case !t.IsMethodSet():
		return t.String()
	case t.NumMethods() == 0:
		return "any"
	case len(parts) < t.NumMethods():
		parts = append(parts, "hidden")
	}
	return "interface{" + strings.Join(parts, "; ") + "}"
}

func (d *description) spellSignature(s *types.Signature, place string) string {
	spellAll := func(tuple *types.Tuple) (all []string) {
		for v := range tuple.Variables() {
			all = append(all, d.spell(v.Type(), place))
		}
		return all
	}
	params, results := spellAll(s.Params()), spellAll(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := d.spellTypeParams(s.TypeParams(), place) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (d *description) spellTypeParams(list *types.TypeParamList, place string) string {
	var params []string
	for p := range list.TypeParams() {
		params = append(params, d.spell(p, place)+" "+d.spell(p.Constraint(), place))
	}
	return bracketed(params)
}

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}
