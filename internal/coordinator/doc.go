// Package coordinator decides transactions. It is a part of the node and no API.
//
// The catalog and the bundles take a coordinator for a partition of
// names.Coordinators, so it is supervised, replicated, moved, stopped when idle and
// woken when due like any topic. messages.go lists what it takes.
//
// A topic joins a transaction in two steps: the coordinator stores it, and then
// enlists it. The outcome is stored before any topic hears of it, and is repeated
// to each until that has stored it. Only then is the transaction forgotten. So a
// topic may abort a transaction that its coordinator does not know.
//
// An outcome is an event of the topic, so there are no markers among its messages.
// Aborted entries keep their ids, and every subscription acks them by itself.
//
// # Promises
//
//   - No number is given out twice.
//   - A confirmed outcome reaches every topic, whatever crashes.
//   - A transaction that is not decided by its deadline is aborted.
//
// A crash loses requests that had no answer, or stores them. Each can be repeated.
package coordinator
