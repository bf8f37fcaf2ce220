package policy

// The settings of parts that Geminga does not have.
var (
	_ = inert(Row{
		Name: "persistence", Help: "BookKeeper's quorums",
		Namespace: Route{"persistence", "persistence"}, Topic: Route{"persistence", "persistence"}, Field: "persistence",
		Flags: []Flag{
			{Name: "bookkeeper-ensemble", Short: "e", Key: "ensemble", Field: "bookkeeperEnsemble", Default: "2", Help: "bookies", syntax: number},
			{Name: "bookkeeper-write-quorum", Short: "w", Key: "write_quorum", Field: "bookkeeperWriteQuorum", Default: "2", Help: "copies", syntax: number},
			{Name: "bookkeeper-ack-quorum", Short: "a", Key: "ack_quorum", Field: "bookkeeperAckQuorum", Default: "2", Help: "copies to wait for", syntax: number},
			{Name: "ml-mark-delete-max-rate", Short: "r", Key: "mark_delete_rate", Field: "managedLedgerMaxMarkDeleteRate", Default: "0", Help: "each second", syntax: fraction},
		},
	}, quorums{}, func(q quorums) error {
		if q.Ack < 0 || q.Write < q.Ack || q.Ensemble < q.Write {
			return invalid("persistence: want ensemble >= write quorum >= ack quorum >= 0")
		}
		return nil
	})

	_ = inert(Row{
		Name: "bookie_affinity", Help: "the groups of bookies to use", Namespace: Route{"persistence/bookieAffinity", "bookie-affinity-group"},
		Flags: []Flag{
			{Name: "primary-group", Key: "primary", Field: "bookkeeperAffinityGroupPrimary", Help: "a name", syntax: text},
			{Name: "secondary-group", Key: "secondary", Field: "bookkeeperAffinityGroupSecondary", Optional: true, Help: "a name", syntax: text},
		},
	}, affinity{}, nil)

	_ = inert(Row{
		Name: "anti_affinity_group", Help: "the group of namespaces to keep apart",
		Namespace: Route{"antiAffinity", "anti-affinity-group"}, Field: "antiAffinityGroup",
		Flags: []Flag{{Name: "group", Short: "g", Help: "a name", syntax: text}},
	}, "", nil)

	_ = inert(Row{
		Name: "deduplication_snapshot_interval", Help: "how often deduplication is stored",
		Namespace: Route{"deduplicationSnapshotInterval", "deduplication-snapshot-interval"},
		Topic:     Route{"deduplicationSnapshotInterval", "deduplication-snapshot-interval"}, Field: "deduplicationSnapshotIntervalSeconds",
		Flags: []Flag{{Name: "interval", Short: "i", Help: "in seconds", syntax: seconds}},
	}, 0, notNegative[Seconds]("interval must be 0 or more"))
)

func inert[T any](row Row, fallback T, check func(T) error) Policy[T] {
	row.NoEffect = true
	return define(row, fallback, check)
}

type (
	quorums struct {
		Ensemble       int     `json:"bookkeeperEnsemble"`
		Write          int     `json:"bookkeeperWriteQuorum"`
		Ack            int     `json:"bookkeeperAckQuorum"`
		MarkDeleteRate float64 `json:"managedLedgerMaxMarkDeleteRate"`
	}
	affinity struct {
		Primary   string `json:"bookkeeperAffinityGroupPrimary"`
		Secondary string `json:"bookkeeperAffinityGroupSecondary"`
	}
)
