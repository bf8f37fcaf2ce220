package config

import "time"

// Default returns the settings of a single node on the loopback interface.
func Default() Config {
	return Config{
		Node:   Node{DataDir: "./data", Memory: 512 * MiB, MinFreeDisk: GiB},
		Listen: Listen{Host: "127.0.0.1", Pulsar: 6650, HTTP: 8080, PulsarTLS: 6651, HTTPS: 8443},
		Cluster: Cluster{
			Name: "standalone", Port: 7650, ActorPort: 7651, Replicas: 3, Balancer: "load",
			Split: Split{Topics: 1000, MessageRate: 30_000, ByteRate: 100 * MiB},
		},
		Broker: Broker{
			MaxMessageSize:            5 * MiB,
			SweepInterval:             5 * time.Second,
			KeyShared:                 KeySharedConsistent,
			Ledger:                    Ledger{MaxEntries: 50_000, MaxSize: 64 * MiB, MaxAge: 10 * time.Minute},
			KeepAlive:                 30 * time.Second,
			IdleTopicTimeout:          time.Minute,
			AutoCreateTopics:          true,
			AutoCreateSubscriptions:   true,
			Transactions:              true,
			MaxUnackedPerConsumer:     50_000,
			MaxUnackedPerSubscription: 200_000,
			Bundles:                   4,
		},
		Auth:    Auth{TokenRoleClaim: "sub"},
		Archive: Archive{Kind: ArchiveNone, After: 10 * time.Minute, SegmentSize: 4 * MiB, AuditInterval: time.Hour, S3: S3{Region: "us-east-1"}},
		Log:     Log{Level: "info", Format: "text"},
		Metrics: Metrics{Enabled: true, MaxTopics: 1000},
	}
}
