package offered

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	_ "github.com/geminga-mq/geminga/internal/records" // registers both packages of messages
)

// Records lie on users' disks, and the workers' protocol is compiled into their programs.
func TestOfferedMessages(t *testing.T) {
	var lines []string
	addEnums := func(enums protoreflect.EnumDescriptors) {
		for i := range enums.Len() {
			for j, values := 0, enums.Get(i).Values(); j < values.Len(); j++ {
				lines = append(lines, fmt.Sprintf("%s %s = %d", enums.Get(i).FullName(), values.Get(j).Name(), values.Get(j).Number()))
			}
		}
	}
	var addMessages func(protoreflect.MessageDescriptors)
	addMessages = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			m := messages.Get(i)
			for j := range m.Fields().Len() {
				lines = append(lines, describeField(m.Fields().Get(j)))
			}
			addEnums(m.Enums())
			addMessages(m.Messages())
		}
	}
	for _, name := range []protoreflect.FullName{"geminga.records", "geminga.work"} {
		protoregistry.GlobalFiles.RangeFilesByPackage(name, func(file protoreflect.FileDescriptor) bool {
			addEnums(file.Enums())
			addMessages(file.Messages())
			return true
		})
	}
	Check(t, "messages", lines)
}

func describeField(f protoreflect.FieldDescriptor) string {
	kind := f.Kind().String()
	switch {
	case f.Message() != nil:
		kind = string(f.Message().FullName())
	case f.Enum() != nil:
		kind = string(f.Enum().FullName())
	}
	switch {
	case f.Cardinality() == protoreflect.Repeated:
		kind = "repeated " + kind
	case f.ContainingOneof() != nil:
		kind = "optional " + kind
	}
	return fmt.Sprintf("%s = %d %s", f.FullName(), f.Number(), kind)
}
