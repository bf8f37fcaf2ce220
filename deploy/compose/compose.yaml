# Three nodes on one machine, for trying a cluster. They let in any client, so their
# ports are published on loopback alone. See docs/install.md.
name: geminga

x-node: &node
  build: ../..
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# With no listen.advertise each node relays, so clients need no name of this network.
x-settings: &settings
  GEMINGA_LISTEN_ALLOW_UNAUTHENTICATED: "true"
  GEMINGA_CLUSTER_PEERS: n1:7650,n2:7650,n3:7650
  GEMINGA_CLUSTER_SECRET: ${GEMINGA_CLUSTER_SECRET:?set it to the output of openssl rand -hex 16}

services:
  n1:
    <<: *node
    hostname: n1
    environment:
      <<: *settings
      GEMINGA_CLUSTER_ADVERTISE: n1
    ports: ["127.0.0.1:6650:6650", "127.0.0.1:8080:8080"]
    volumes: ["n1:/var/lib/geminga"]
  n2:
    <<: *node
    hostname: n2
    environment:
      <<: *settings
      GEMINGA_CLUSTER_ADVERTISE: n2
    ports: ["127.0.0.1:6651:6650", "127.0.0.1:8081:8080"]
    volumes: ["n2:/var/lib/geminga"]
  n3:
    <<: *node
    hostname: n3
    environment:
      <<: *settings
      GEMINGA_CLUSTER_ADVERTISE: n3
    ports: ["127.0.0.1:6652:6650", "127.0.0.1:8082:8080"]
    volumes: ["n3:/var/lib/geminga"]

volumes:
  n1:
  n2:
  n3:
