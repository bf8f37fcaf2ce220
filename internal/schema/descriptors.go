package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// descriptors are the format of ProtobufNative.
type descriptors struct {
	set   *descriptorpb.FileDescriptorSet
	root  protoreflect.MessageDescriptor
	types *dynamicpb.Types
}

func parseDescriptors(data []byte) (format, error) {
	var definition struct {
		Set  []byte                `json:"fileDescriptorSet"`
		Root protoreflect.FullName `json:"rootMessageTypeName"`
	}
	if err := json.Unmarshal(data, &definition); err != nil {
		return nil, fmt.Errorf("want JSON with a fileDescriptorSet and a rootMessageTypeName: %w", err)
	}
	d := descriptors{set: &descriptorpb.FileDescriptorSet{}}
	if err := (proto.UnmarshalOptions{RecursionLimit: MaxDepth}).Unmarshal(definition.Set, d.set); err != nil {
		return nil, fmt.Errorf("read its fileDescriptorSet, which may nest %d levels: %w", MaxDepth, err)
	}
	// The Go client lists the files in a random order, and the C++ client lists
	// one that is imported twice twice.
	byName := func(a, b *descriptorpb.FileDescriptorProto) int { return cmp.Compare(a.GetName(), b.GetName()) }
	slices.SortStableFunc(d.set.File, byName)
	d.set.File = slices.CompactFunc(d.set.File, func(a, b *descriptorpb.FileDescriptorProto) bool { return byName(a, b) == 0 })
	files, err := link(d.set.File)
	if err != nil {
		return nil, err
	}
	found, _ := files.FindDescriptorByName(definition.Root) // Nothing found is no message either.
	root, ok := found.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, fmt.Errorf("its fileDescriptorSet has no message %q", definition.Root)
	}
	d.root, d.types = root, dynamicpb.NewTypes(files)
	return d, nil
}

// link resolves files in their order, each after those that it imports. The library's
// own order is random, and whether a file may name a type that it does not import
// depends on it: a schema that was taken once could later be refused.
func link(files []*descriptorpb.FileDescriptorProto) (*protoregistry.Files, error) {
	linked, waiting := &protoregistry.Files{}, map[string]*descriptorpb.FileDescriptorProto{}
	for _, file := range files {
		waiting[file.GetName()] = file
	}
	var add func(name string) error
	add = func(name string) error {
		file := waiting[name]
		if delete(waiting, name); file == nil {
			return nil
		}
		for _, imported := range file.Dependency {
			if err := add(imported); err != nil {
				return err
			}
		}
		descriptor, err := protodesc.FileOptions{AllowUnresolvable: true}.New(file, linked)
		if err != nil {
			return err
		}
		return linked.RegisterFile(descriptor)
	}
	for _, file := range files {
		if err := add(file.GetName()); err != nil {
			return nil, err
		}
	}
	return linked, nil
}

func (d descriptors) canonical() ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(d.root.FullName()+"\x00"), d.set)
}

// reads asks no more than Pulsar does. Protobuf's readers skip what they do not know.
func (d descriptors) reads(writer format) error {
	if written := writer.(descriptors).root.FullName(); written != d.root.FullName() {
		return fmt.Errorf("message %s cannot read message %s", d.root.FullName(), written)
	}
	return nil
}

func (d descriptors) appendJSON(out, payload []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(d.root)
	if err := (proto.UnmarshalOptions{RecursionLimit: MaxDepth, Resolver: d.types}).Unmarshal(payload, message); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, Resolver: d.types}.Marshal(message)
	if err != nil {
		return nil, err
	}
	return appendCompact(out, text)
}
