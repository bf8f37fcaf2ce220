package main

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
)

const (
	// numberSize is the length of the sequence number that begins a message.
	numberSize = 8
	// noiseSize is how far apart two messages with the same body lie: further
	// than the compressors of either server look.
	noiseSize = 32 << 20
)

// A workload is a numbered series of incompressible messages.
type workload struct {
	size, count int
	window      int // messages in flight on each side of the server
	noise       []byte
}

func newWorkload(size, count, window int) (*workload, error) {
	if size < numberSize || count < 1 || window < 1 {
		return nil, fmt.Errorf("-size %d, -count %d, -window %d: give a size of at least %d, and at least 1 for the others",
			size, count, window, numberSize)
	}
	noise := make([]byte, noiseSize+size)
	_, err := rand.Read(noise)
	return &workload{size: size, count: count, window: window, noise: noise}, err
}

// message returns message i in a new slice, which the client may keep.
func (w *workload) message(i int) []byte {
	number := binary.BigEndian.AppendUint64(make([]byte, 0, w.size), uint64(i))
	return append(number, w.body(i)...)
}

func (w *workload) body(i int) []byte {
	return w.noise[i*w.size%noiseSize:][:w.size-numberSize]
}

// check reports whether payload is message i, which catches loss, duplicates,
// disorder and damage alike.
func (w *workload) check(i int, payload []byte) error {
	if len(payload) != w.size {
		return fmt.Errorf("message %d has %d bytes, not %d", i, len(payload), w.size)
	}
	if got := binary.BigEndian.Uint64(payload); got != uint64(i) {
		return fmt.Errorf("message %d arrived in place of message %d", got, i)
	}
	if !bytes.Equal(payload[numberSize:], w.body(i)) {
		return fmt.Errorf("message %d arrived damaged", i)
	}
	return nil
}

// numberOf returns the number that a payload bears, which check then verifies.
func numberOf(payload []byte) int {
	if len(payload) < numberSize {
		return 0
	}
	return int(binary.BigEndian.Uint32(payload[numberSize-4:]))
}
