// Package pb is the generated code of Pulsar's wire messages. Rebuild it with
// "make generate". It is a part of the node and no API.
package pb
