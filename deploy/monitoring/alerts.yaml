# Prometheus alert rules for Geminga. They expect a scrape job named geminga that
# lists every node. See docs/monitoring.md.
groups:
  - name: geminga-nodes
    rules:
      - alert: GemingaNodeDown
        expr: up{job="geminga"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: Start the node. `geminga cluster status` on another shows who serves its bundles.
      - alert: GemingaNodeNotReady
        expr: geminga_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.node }} runs, and cannot serve clients."
          description: Its /readyz gives the cause.
      - alert: GemingaNoQuorum
        expr: 2 * geminga_nodes_alive <= geminga_nodes
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} hears no majority of the cluster."
          description: Start the nodes that are down, or mend the network between them.
      - alert: GemingaBundleUnowned
        expr: geminga_bundles_unowned > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} sees {{ $value }} bundles that no node serves."
          description: "`geminga cluster status` lists them."
      - alert: GemingaDiskFull
        expr: geminga_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is below node.min_free_disk, so sends are refused."
          description: Add space, or consume or delete the largest backlogs.
      - alert: GemingaJournalDamaged
        expr: geminga_journal_damaged == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a damaged file in its journal, and has not replaced it."
          description: Its log names the file, and in a cluster what the node waits for.
      - alert: GemingaJournalSetAside
        expr: geminga_journal_set_aside == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has set a damaged journal aside, and takes new copies."
          description: Check its disk. It holds both until the copies are whole.
      - alert: GemingaNATSDown
        expr: geminga_nats_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its logs."
          description: Its /readyz gives the cause.
      - alert: GemingaSlowCommits
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(geminga_commit_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}."
          description: Look at the disks, and at the network between the nodes.
      - alert: GemingaCompactionsBehind
        expr: geminga_pebble_l0_sublevels > 32
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pebble on {{ $labels.instance }} is half way to stopping writes."
          description: The disk is too slow for the load. Move bundles away, or add a node.
      - alert: GemingaKeeperLagging
        expr: geminga_keeper_lag_records > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A copy on {{ $labels.instance }} is {{ $value }} records behind its log."
          description: A failover to this node would be slow. Look at its disk and its processors.
      - alert: GemingaRepeatedFailovers
        expr: increase(geminga_bundle_migrations_total{cause="failover"}[5m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps taking bundles from nodes that have failed."
          description: Its log gives the cause of each claim.

  - name: geminga-actors
    rules:
      - alert: GemingaActorParked
        expr: geminga_actors_parked > 0
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.kind }} actor on {{ $labels.instance }} keeps crashing, and is parked."
          description: The console's Actors page shows its last error. Mend the cause, then restart it there.
      - alert: GemingaActorsCrashing
        expr: increase(geminga_actor_restarts_total[10m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} actors on {{ $labels.instance }} are being rebuilt often."
          description: The node's log gives the cause of each crash.
      - alert: GemingaMailboxesFull
        expr: geminga_actor_mailbox_depth > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} actors on {{ $labels.instance }} do not keep up."
          description: "`geminga top` shows the busiest."

  - name: geminga-subscriptions
    rules:
      - alert: GemingaSubscriptionStuck
        expr: pulsar_subscription_back_log_no_delayed > 0 and pulsar_subscription_msg_rate_out == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} has a backlog, and nothing is delivered."
          description: "`geminga explain` gives the cause and the remedy."
      - alert: GemingaSubscriptionAtUnackedLimit
        expr: pulsar_subscription_blocked_on_unacked_messages == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} on {{ $labels.topic }} is paused at its limit of unacked messages."
          description: Its consumers receive and do not ack.
