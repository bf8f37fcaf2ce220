// Package version names the running build. It is a part of the node and no API.
package version

import "runtime/debug"

const module = "github.com/geminga-mq/geminga"

// String returns Geminga's module version, also when another program embeds
// the node, or "devel" for a build that carries none.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module && m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return "devel"
}
