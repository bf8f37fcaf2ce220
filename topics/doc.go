// Package topics orders a topic's entries and owns its producers, ledgers and
// subscriptions. It is a part of the node and no API.
//
// The core changes its state at once and gathers the events into a write. What
// it has to say waits until that write, and so every earlier one, is durable.
// The actor commits the writes, performs the effects, and supervises a cursor
// and a dispatcher for each subscription. It is in the files actor*.go;
// all others have no clock, lock or goroutine.
//
// Start at core.handle, which lists every message. A send goes through publish.go
// and write.go, and state.go is what is stored.
//
// # Promises
//
//   - A receipt means that the entry is durable. A producer's receipts keep the
//     order of its sends, and all come before its session.Ended.
//   - Dispatchers hear only of durable entries.
//   - A ledger goes only when it is closed and every cursor has durably passed it,
//     and retention lets it go. Only a TTL or a quota acks for a subscription.
//   - Dispatchers are told which entries are aborted, and where the first undecided
//     one is. No ledger goes from there on.
//   - Nor does it go before a compaction that has begun on the topic has passed it.
//   - Under the synchronous policy a receipt also means that enough other clusters
//     have stored the entry. A session that ends first may not get it.
//   - The topic does not rest while another cluster may lack an entry.
//   - Ids grow, across restarts too.
//
// A crash loses sends that had no receipt, or stores them; their producers
// reconnect and send them again. It also ends the subscriptions that are not
// durable, whose readers come back with the last id that they saw.
package topics
