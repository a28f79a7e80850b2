name: rumorwatch

x-rumorwatch: &rumorwatch
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  environment: &addresses
    RUMORWATCH_KAFKA: kafka:19092
    RUMORWATCH_REDIS: redis://redis:6379
  volumes:
    - home:/var/lib/rumorwatch

x-engine: &engine
  <<: *rumorwatch
  restart: unless-stopped
  healthcheck:
    test: ["CMD-SHELL", "find /tmp/alive -mmin -1 | grep -q ."]
    interval: 10s
    start_period: 2m
  depends_on:
    kafka:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.0.1
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: ["CMD", "/opt/kafka/bin/kafka-cluster.sh", "cluster-id", "--bootstrap-server", "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 1m

  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command: ["redis-server", "--appendonly", "yes", "--save", ""]
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

  agent:
    <<: *engine
    command: ["agent", "--heartbeat", "/tmp/alive"]

  worker:
    <<: *engine
    command: ["worker", "--heartbeat", "/tmp/alive"]

  console:
    <<: *engine
    command: ["console", "--heartbeat", "/tmp/alive"]
    ports:
      - 127.0.0.1:8080:8080
    environment:
      <<: *addresses
      # A published port reaches only a server that is not on loopback, so it needs a token.
      RUMORWATCH_HOST: 0.0.0.0
      RUMORWATCH_TOKEN: ${RUMORWATCH_TOKEN:-}
      RUMORWATCH_CONSOLE_URL: ${RUMORWATCH_CONSOLE_URL:-http://127.0.0.1:8080}
      RUMORWATCH_WEBHOOK: ${RUMORWATCH_WEBHOOK:-}

  replay:
    <<: *rumorwatch
    command: ["replay", "${SOURCE:-rumoureval2017:test}", "--speed", "${SPEED:-max}"]
    depends_on:
      kafka:
        condition: service_healthy

volumes:
  home:
  kafka:
  redis:
