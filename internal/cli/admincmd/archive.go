package admincmd

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/sleep"
)

func archive() noun {
	return noun{name: "archive", short: "Look after the store that closed ledgers move to", verbs: []verb{
		{name: "status", short: "Show the archive's folder, a node's last problems with it, and what each node holds", route: "GET /api/v1/archive"},
		{
			name: "adopt", short: "Let this site change the archive that its settings name", route: "POST /api/v1/archive/adopt",
			long: `A site stores and deletes nothing unless it finds its claim in the archive. Use this
once you have moved its data directory, put back an older copy or recovered a
cluster, or to go on in a new store. Objects are not copied to that store.

First stop any other copy of this site's data for good. This site will delete
the objects that only the other has recorded.`,
		},
	}}
}

var byteSize = kind{name: "SIZE", parse: func(s string) (any, error) { return policy.ParseSize(s) }}

func offloadVerbs() []verb {
	topic := one(topicArg)
	return []verb{
		{
			name: "offload", short: "Start to move a topic's older ledgers to the archive", example: "orders --size-threshold 10G", args: topic, run: offload,
			flags: []flag{{names: "size-threshold -s", kind: byteSize, required: true, usage: "how much may stay out of it, such as 10G"}},
		},
		{
			name: "offload-status", short: "Show how a topic's last offload went", args: topic, run: offloadStatus,
			flags: []flag{{names: "wait-complete -w", kind: toggle, usage: "wait for it to end"}},
		},
	}
}

// offload and offloadStatus print pulsar-admin's sentences, which scripts look for.
func offload(c *call) error {
	var stats struct {
		State   string
		Ledgers []struct{ LedgerID, Entries, Size int64 }
	}
	if err := c.api.Get(c.ctx, c.path+"/internalStats", &stats); err != nil {
		return err
	}
	left := get[int64](c, "size-threshold")
	for i, l := range slices.Backward(stats.Ledgers) {
		last := i == len(stats.Ledgers)-1
		if left -= l.Size; left >= 0 || last && stats.State == "LedgerOpened" {
			continue
		}
		before := struct {
			Ledger int64 `json:"ledgerId"`
			Entry  int64 `json:"entryId"`
		}{l.LedgerID, l.Entries}
		if !last {
			before.Ledger, before.Entry = stats.Ledgers[i+1].LedgerID, 0
		}
		if err := c.send("PUT /offload", before); err != nil {
			return err
		}
		return c.lines(fmt.Sprintf("Offload triggered for %s for messages before %d:%d:-1", c.topic(), before.Ledger, before.Entry))
	}
	return c.lines("Nothing to offload")
}

func offloadStatus(c *call) error {
	defer c.reassure()()
	for {
		var run struct {
			Status, LastError    string
			OffloadedStorageSize uint64
		}
		switch err := c.api.Get(c.ctx, c.path+"/offload", &run); {
		case err != nil:
			return err
		case run.Status == "NOT_RUN" && run.OffloadedStorageSize > 0:
			return c.lines("Offload has not been run for "+c.topic().String()+" since broker startup",
				"The thresholds have moved "+humanize.IBytes(run.OffloadedStorageSize)+" to the archive")
		case run.Status == "NOT_RUN":
			return c.lines("Offload has not been run for " + c.topic().String() + " since broker startup")
		case run.Status == "SUCCESS":
			return c.lines("Offload was a success")
		case run.Status != "RUNNING":
			return fmt.Errorf("the offload of %s has failed, and will be tried again: %s", c.topic(), run.LastError)
		case !get[bool](c, "wait-complete"):
			return c.lines("Offload is currently running")
		}
		if !sleep.For(c.ctx, pollInterval) {
			return fmt.Errorf("the offload of %s goes on: %w", c.topic(), c.ctx.Err())
		}
	}
}
