# actorpool with Prometheus and Jaeger, published on this machine's loopback only:
#
#   export ACTORPOOL_TOKENS=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up --build
services:
  actorpool:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      ACTORPOOL_TOKENS: ${ACTORPOOL_TOKENS:?set it to a secret, which callers send as a bearer token}
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4317
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: grpc
    ports:
      - 127.0.0.1:50051:50051
    # The memory budgets follow this limit.
    mem_limit: 2g
    # Longer than a drain: 5 s for actors, and then 15 s for calls.
    stop_grace_period: 25s
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../deploy/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

  jaeger:
    image: cr.jaegertracing.io/jaegertracing/jaeger:2.15.0
    ports:
      - 127.0.0.1:16686:16686
      # OTLP, for the spans of callers on this machine.
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
