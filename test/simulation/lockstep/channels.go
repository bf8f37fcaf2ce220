package lockstep

import (
	"iter"
	"reflect"
)

// A Case is one of a select's.
type Case interface {
	// try takes the case if it is ready.
	try() bool
	describe() reflect.SelectCase
	taken(value reflect.Value, ok bool)
}

// Select returns the index of the case that it has taken. Unless it is to wait,
// that is -1 if none is ready.
func Select(wait bool, cases ...Case) int {
	s := run
	s.interrupt()
	first := s.rng.IntN(len(cases))
	for i := range cases {
		if i = (first + i) % len(cases); cases[i].try() {
			return i
		}
	}
	if !wait {
		return -1
	}
	// One thing happens at a time, so only one case can be the first to be ready.
	described := make([]reflect.SelectCase, len(cases))
	for i, c := range cases {
		described[i] = c.describe()
	}
	defer s.resume(s.release())
	i, value, ok := reflect.Select(described)
	cases[i].taken(value, ok)
	return i
}

// A Receipt is a Case that receives.
type Receipt[T any] struct {
	from  <-chan T
	Value T
	OK    bool
}

// From returns the case of receiving from a channel.
func From[T any](ch <-chan T) *Receipt[T] { return &Receipt[T]{from: ch} }

func (r *Receipt[T]) try() bool {
	select {
	case r.Value, r.OK = <-r.from:
		return true
	default:
		return false
	}
}

func (r *Receipt[T]) describe() reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(r.from)}
}

func (r *Receipt[T]) taken(value reflect.Value, ok bool) {
	reflect.ValueOf(&r.Value).Elem().Set(value)
	r.OK = ok
}

// ReceiveOK stands for a receive with two results.
func ReceiveOK[T any](ch <-chan T) (T, bool) {
	r, s := From(ch), run
	if s.interrupt(); !r.try() {
		defer s.resume(s.release())
		r.Value, r.OK = <-ch
	}
	return r.Value, r.OK
}

// Receive stands for a receive with one result.
func Receive[T any](ch <-chan T) T {
	value, _ := ReceiveOK(ch)
	return value
}

// Received stands for a channel that is ranged over.
func Received[T any](ch <-chan T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			if value, ok := ReceiveOK(ch); !ok || !yield(value) {
				return
			}
		}
	}
}

// A Sending is a Case that sends.
type Sending[T any] struct {
	to    chan<- T
	value T
}

// To begins the case of sending to a channel, and Of ends it. One function for
// both would infer T from the value too.
func To[T any](ch chan<- T) *Sending[T] { return &Sending[T]{to: ch} }

// Of sets the value.
func (s *Sending[T]) Of(value T) *Sending[T] {
	s.value = value
	return s
}

func (s *Sending[T]) try() bool {
	select {
	case s.to <- s.value:
		return true
	default:
		return false
	}
}

func (s *Sending[T]) describe() reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(s.to), Send: reflect.ValueOf(&s.value).Elem()}
}

func (*Sending[T]) taken(reflect.Value, bool) {}
