# Every setting of a Geminga node, at its default. Copy what you want to change:
#
#   geminga-node --config geminga.yaml
#
# A variable such as GEMINGA_LISTEN_HTTP overrides listen.http. Sizes and
# durations need units. See docs/configuration.md.

node:
  name: ""                  # empty: the name kept in data_dir, else the host name
  data_dir: ./data          # relative to the working directory
  memory: 512MiB            # caches, memtables and credits together; at least 64MiB
  zone: ""                  # failure domain; unused by a single node
  min_free_disk: 1GiB       # below it sends are refused; acks, reads and deletes go on. 0: no check

listen:                     # port 0 picks a free port
  host: 127.0.0.1           # 0.0.0.0 for every interface, which needs authentication
  advertise: ""             # the host that lookups send clients to; empty: host
  pulsar: 6650
  http: 8080
  pulsar_tls: 6651          # unused without TLS
  https: 8443               # unused without TLS
  relay: false              # clients never need another node's address; a single node is always so
  allow_unauthenticated: false  # listen beyond loopback with no authentication: anyone may then do anything
  allowed_hosts: []         # further host names that HTTP requests may be addressed to

broker:
  max_message_size: 5MiB    # 1KiB to 128MiB, and at most an eighth of node.memory
  sweep_interval: 5s        # periodic clean-up acts within this time
  key_shared: consistent    # how Key_Shared splits keys among consumers: consistent | ranges
  ledger:                   # a topic's open ledger closes at the first of these
    max_entries: 50000
    max_size: 64MiB
    max_age: 10m
  keep_alive: 30s           # ping interval; a connection silent for two is closed
  idle_topic_timeout: 1m    # a topic without clients stops its actors, sooner if memory is short; its data stays
  auto_create_topics: true
  auto_create_partitions: 0             # of a topic created on first use, up to 10000; 0: not partitioned
  auto_create_subscriptions: true
  transactions: true        # they cost nothing until a client asks for them
  max_unacked_per_consumer: 50000       # delivery pauses at this many; 0: no limit
  max_unacked_per_subscription: 200000  # likewise
  deduplication: false      # drop a send whose sequence id its producer has used before
  bundles: 4                # per new namespace, 1 to 1024

log:                        # to standard error
  level: info               # debug | info | warn | error
  format: text              # text | json

metrics:                    # at /metrics; see docs/monitoring.md
  enabled: true
  max_topics: 1000          # topics with series of their own; the others are added up by namespace

# Created at start when missing, with the policies of docs/policies.md, as in
# [{name: shop/orders, retention: {time: 3h, size: 10GiB}}]. A new cluster has public/default.
namespaces: []

# With no peers the node is a single one, and uses only cluster.name.
cluster:
  name: standalone          # the same on every node
  peers: []                 # host:port of all founders, or of any members to join
  port: 7650                # NATS routes
  actor_port: 7651          # messages between actors
  advertise: ""             # the host that other nodes dial; default: listen.advertise
  secret: ""                # at least 16 bytes, the same on every node
  secret_file: ""           # this or secret, not both; with a line for each while it changes
  replicas: 3               # copies of each bundle: 1, 3 or 5, the same on every node
  balancer: load            # load | even | manual | one registered from Go
  split:                    # a bundle past any of these is split; 0 lifts a limit
    topics: 1000            # whose actors run
    message_rate: 30000     # sent each second
    byte_rate: 100MiB
  nats:
    url: ""                 # an existing NATS cluster in place of the embedded one

# See docs/security.md. The files of tls and auth are read again when they change.
tls:
  cert: ""                  # a chain in PEM; opens listen.pulsar_tls and listen.https
  key: ""
  client_ca: ""             # a client certificate that it has signed proves the role in its common name
  required: false           # keep the ports without TLS on 127.0.0.1

auth:                       # on as soon as a method is set; tls.client_ca is one
  token_secret_file: ""     # raw bytes, at least 32; or a directory of such files
  token_public_key_file: "" # PEM, DER or a JWKS; or a directory of such files
  token_jwks_url: ""        # an OAuth2 provider's keys; needs token_audience
  token_issuer: ""          # if set, a token's iss must be this
  token_audience: ""        # if set, a token's aud must include this
  token_role_claim: sub
  htpasswd_file: ""         # bcrypt or Apache's MD5
  anonymous_role: ""        # of clients without credentials; empty: they are refused
  superusers: []

# Where closed ledgers move to, the same on every node. See docs/archive.md.
archive:
  kind: none                # none, dir, s3 or cluster
  dir: ""                   # in a cluster, one that all nodes share
  after: 10m                # a ledger moves this long after its last entry
  hot_size: 0B              # or once it and the newer ones have more than this; 0B: no limit
  segment_size: 4MiB        # of an object, up to 8MiB
  audit_interval: 1h        # how often all objects are listed, to find those that nothing needs
  s3:
    endpoint: ""            # such as https://s3.eu-west-1.amazonaws.com
    region: us-east-1
    bucket: ""
    prefix: ""
    access_key: ""
    secret_key: ""          # or secret_key_file
    secret_key_file: ""
