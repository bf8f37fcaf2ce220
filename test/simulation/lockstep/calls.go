package lockstep

import (
	"encoding/base32"
	"encoding/binary"
	"reflect"
	"sync"
	"time"
)

// around returns a function like fn that has wrap make each call.
func around[F any](fn F, wrap func(args []reflect.Value, call func())) F {
	if plain, ok := any(fn).(func()); ok {
		return any(func() { wrap(nil, plain) }).(F)
	}
	v := reflect.ValueOf(fn)
	return reflect.MakeFunc(v.Type(), func(args []reflect.Value) (results []reflect.Value) {
		wrap(args, func() {
			if v.Type().IsVariadic() {
				results = v.CallSlice(args)
			} else {
				results = v.Call(args)
			}
		})
		return results
	}).Interface().(F)
}

// Task wraps a function that will be called by a goroutine without the turn.
func Task[F any](fn F) F {
	s, t := run, run.task()
	return around(fn, func(_ []reflect.Value, call func()) { s.perform(t, call) })
}

// Blocking wraps a function that may wait for other goroutines.
func Blocking[F any](fn F) F {
	return around(fn, func(_ []reflect.Value, call func()) {
		s := run
		defer s.resume(s.release())
		call()
	})
}

// Write wraps a write to Pebble, whose last argument is its options.
func Write[F any](fn F) F {
	return around(fn, func(args []reflect.Value, call func()) {
		run.interrupt()
		p := run.current.process
		if p.Writing != nil {
			p.Writing()
		}
		call()
		if p.Synced != nil && args[len(args)-1].Interface().(interface{ GetSync() bool }).GetSync() {
			p.Synced()
		}
	})
}

// Lock calls a mutex's method of that name.
func Lock(lock func()) {
	if run != nil {
		run.interrupt()
		run.current.locks++
	}
	lock()
}

// Unlock calls a mutex's method of that name.
func Unlock(unlock func()) {
	if unlock(); run != nil {
		run.current.locks--
	}
}

// Await calls the Wait of a sync.Cond that has the given lock.
func Await(wait func(), l sync.Locker) {
	s := run
	t := s.release()
	wait()
	l.Unlock()
	s.resume(t)
	l.Lock()
}

// Apart lengthens a timer by the few nanoseconds that give it an instant of its
// own. That is an even one; tickers have the odd ones.
func Apart(d time.Duration) time.Duration {
	now := time.Now().UnixNano()
	at := (now + int64(max(d, 0)) + 2) &^ 1
	for run.deadlines[at] {
		at += 2
	}
	run.deadlines[at] = true
	return time.Duration(at - now)
}

// ApartAt is Apart for a deadline.
func ApartAt(at time.Time) time.Time { return time.Now().Add(Apart(time.Until(at))) }

// Phased waits the few nanoseconds that give a ticker instants of its own, if it
// starts then. It returns the period, in whole milliseconds.
func Phased(period time.Duration) time.Duration {
	const unit = int64(time.Millisecond)
	now := time.Now().UnixNano()
	at := (now + 1) | 1
	for run.phases[at%unit] {
		at += 2
	}
	run.phases[at%unit] = true
	time.Sleep(time.Duration(at - now))
	return max(period.Round(time.Millisecond), time.Millisecond)
}

// Sleep stands for time.Sleep.
func Sleep(d time.Duration) {
	s := run
	d = Apart(d)
	defer s.resume(s.release())
	time.Sleep(d)
}

// Text stands for that of crypto/rand.
func Text() string {
	random := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, run.rng.Uint64()), run.rng.Uint64())
	return base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(random)
}
