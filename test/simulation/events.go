package simulation

// An event is something that a batch of seeds must have met, to have shown anything.
type event string

// What is done to the cluster.
const (
	powerCut      event = "power cut"
	unsyncedLost  event = "power cut that lost applied records"
	blackout      event = "power cut on all nodes"
	diskWiped     event = "disk wiped"
	cleanRestart  event = "clean restart"
	pause         event = "pause"
	stall         event = "goroutine stalled"
	actorCrash    event = "actor crashed"
	partition     event = "partition"
	oneWay        event = "one-way partition"
	nodeJoined    event = "node added"
	staleRead     event = "read from a log's stale replica"
	packetLost    event = "lost: "
	packetDelayed event = "delayed: "
	packetDoubled event = "doubled: "
)

// What it does.
const (
	claimed     event = "claim"
	takenOver   event = "claim over another owner"
	fenced      event = "deposed owner refused"
	vacated     event = "bundle vacated"
	handedOver  event = "handover"
	sealed      event = "seal"
	keeperAdded event = "keeper listed"
	struckOff   event = "keeper struck off"
	copyBegun   event = "copy begun"
	copyAdopted event = "copy adopted"
	copyBroken  event = "copy set aside"
	logTrimmed  event = "log trimmed"
	logDeleted  event = "log deleted"
	// foundingRefused is too rare for a batch, and has a test of its own.
	foundingRefused event = "second founding refused"
)

// What is checked.
const (
	sendConfirmed  event = "send confirmed"
	deduplicated   event = "resend deduplicated"
	ackConfirmed   event = "ack confirmed"
	redelivered    event = "redelivery"
	copiesCompared event = "copies compared"
)

var eventsByMessage = map[string]event{
	"bundle vacated": vacated,
	"copy begun":     copyBegun,
	"copy adopted":   copyAdopted,
	"this copy is set aside until the bundle's owner gives a new one": copyBroken,
}

func allEvents() []event {
	all := []event{
		powerCut, unsyncedLost, blackout, diskWiped, cleanRestart, pause, stall, actorCrash, partition, oneWay, nodeJoined, staleRead,
		claimed, takenOver, fenced, vacated, handedOver, sealed, keeperAdded, struckOff, copyBegun, copyAdopted, logTrimmed, logDeleted,
		sendConfirmed, deduplicated, ackConfirmed, redelivered, copiesCompared,
	}
	for _, c := range []cargo{heartbeats, appends, answers, republished, requests, envelopes} {
		all = append(all, packetLost+event(c), packetDelayed+event(c), packetDoubled+event(c))
	}
	return all
}

func (w *world) happened(e event) {
	w.events[e]++
	traps := w.storm.traps[e]
	delete(w.storm.traps, e)
	for _, spring := range traps {
		spring()
	}
}
