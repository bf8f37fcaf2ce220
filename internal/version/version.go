// Package version names the running build. It is a part of the node and no API.
package version

import "runtime/debug"

const module = "github.com/geminga-mq/geminga"

// stamp is set by the linker, for `make dist VERSION=...`.
var stamp string

// String returns the version of Geminga in this program.
func String() string {
	if stamp != "" {
		return stamp
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	return Of(info)
}

// Of returns Geminga's module version in a build, also of another program that
// embeds the node, or "devel" if it carries none.
func Of(info *debug.BuildInfo) string {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module && m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return "devel"
}
