// Package sandbox gives a process of a test a network and mounts that no one else
// sees, and that end with it. It needs Linux with user namespaces, and no root.
//
// It is a part of Geminga's tests and no API.
package sandbox
