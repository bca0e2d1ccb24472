# docker compose --file deploy/compose/compose.yaml up --build
#
# Grafana       http://127.0.0.1:3000
# Pages         http://127.0.0.1:9464  (any user name; the password is $DRIFTGATE_TOKEN, or else "demo")
# Prometheus    http://127.0.0.1:9090
# Alertmanager  http://127.0.0.1:9093
name: driftgate

x-driftgate: &driftgate
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 30s
      start_period: 2m
    restart: unless-stopped

  # Learns the demo's baselines, once.
  settings:
    <<: *driftgate
    command: [demo, --write, /etc/driftgate]
    volumes: ["settings:/etc/driftgate"]
    healthcheck: {disable: true}

  driftgate:
    <<: *driftgate
    environment:
      DRIFTGATE_KAFKA: kafka:9092
      DRIFTGATE_TOKEN: ${DRIFTGATE_TOKEN:-demo}
    volumes: ["settings:/etc/driftgate", "state:/var/lib/driftgate"]
    ports: ["127.0.0.1:9464:9464"]
    depends_on:
      settings: {condition: service_completed_successfully}
    stop_grace_period: 1m
    restart: unless-stopped

  # Slow enough for the charts to show each scene.
  traffic:
    <<: *driftgate
    command: [demo, --kafka, "kafka:9092", --speed, "0.1"]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}
      driftgate: {condition: service_healthy}
    restart: on-failure

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]
    ports: ["127.0.0.1:9093:9093"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.3.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/driftgate/driftgate-models.json
    volumes:
      - ../../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../../grafana/dashboards:/etc/grafana/dashboards/driftgate:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  kafka:
  prometheus:
  settings:
  state:
