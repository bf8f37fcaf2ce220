package names

import (
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/internal/fault"
)

// MaxSegment is the longest tenant or namespace name, in bytes.
const MaxSegment = 255

var segment = regexp.MustCompile(`^[-=:.\w]+$`)

// Default is the namespace of a topic that names none.
var Default = Namespace{Tenant: "public", Local: "default"}

// A Namespace is the name tenant/local.
type Namespace struct{ Tenant, Local string }

// ParseNamespace parses "tenant/namespace".
func ParseNamespace(s string) (Namespace, error) {
	tenant, local, ok := strings.Cut(s, "/")
	if !ok {
		return Namespace{}, fault.New(fault.InvalidName, "namespace %.80q: write it as tenant/namespace", s)
	}
	return NewNamespace(tenant, local)
}

// NewNamespace checks the two parts of a namespace's name.
func NewNamespace(tenant, local string) (Namespace, error) {
	if err := CheckTenant(tenant); err != nil {
		return Namespace{}, err
	}
	if err := checkSegment("namespace", local); err != nil {
		return Namespace{}, err
	}
	return Namespace{Tenant: tenant, Local: local}, nil
}

func (n Namespace) String() string { return n.Tenant + "/" + n.Local }

// CheckTenant checks a tenant's name.
func CheckTenant(name string) error { return checkSegment("tenant", name) }

// CheckGroup checks a resource group's name.
func CheckGroup(name string) error { return checkSegment("resource group", name) }

func checkSegment(what, name string) error {
	if len(name) > MaxSegment || !segment.MatchString(name) || isDots(name) {
		return fault.New(fault.InvalidName,
			"%s %.80q: use 1 to %d letters, digits or any of - _ = : . and more than dots", what, name, MaxSegment)
	}
	return nil
}

// isDots reports the two names that HTTP clients fold out of a path.
func isDots(name string) bool { return name == "." || name == ".." }
