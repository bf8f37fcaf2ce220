package schema

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/fault"
)

// A Type says how payloads are encoded. The values are those of Pulsar's protocol.
type Type int32

// The types of schema.
const (
	None Type = iota // plain bytes
	String
	JSON
	Protobuf
	Avro
	Boolean
	Int8
	Int16
	Int32
	Int64
	Float
	Double
	Date
	Time
	Timestamp
	KeyValue
	Instant
	LocalDate
	LocalTime
	LocalDateTime
	ProtobufNative
	// AutoConsume is for a consumer that takes whatever the topic has.
	AutoConsume
)

// typeNames are those of Pulsar's admin API.
var typeNames = map[Type]string{
	None: "NONE", String: "STRING", JSON: "JSON", Protobuf: "PROTOBUF", Avro: "AVRO", Boolean: "BOOLEAN",
	Int8: "INT8", Int16: "INT16", Int32: "INT32", Int64: "INT64", Float: "FLOAT", Double: "DOUBLE",
	Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP", KeyValue: "KEY_VALUE", Instant: "INSTANT",
	LocalDate: "LOCAL_DATE", LocalTime: "LOCAL_TIME", LocalDateTime: "LOCAL_DATE_TIME", ProtobufNative: "PROTOBUF_NATIVE",
}

func (t Type) String() string {
	if name, known := typeNames[t]; known {
		return name
	}
	return strconv.Itoa(int(t))
}

// parseType takes a type's name in the admin API.
func parseType(name string) (Type, error) {
	if strings.EqualFold(name, "BYTES") {
		return None, nil
	}
	for t, known := range typeNames {
		if strings.EqualFold(name, known) {
			return t, nil
		}
	}
	return None, invalid("its type %.40q is none of %s", name, strings.Join(slices.Sorted(maps.Values(typeNames)), ", "))
}

// Absent reports whether a client that names this type has no schema of its own.
// Clients number their own such types below zero.
func (t Type) Absent() bool { return t <= None || t == AutoConsume }

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidSchema, "the schema is not valid: "+format, args...)
}
