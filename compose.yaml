# PostgreSQL, Temporal and workers on one Docker host. See docs/cluster.md.
name: statewarc

x-statewarc: &statewarc
  build: .
  image: statewarc
  environment:
    PGPASSWORD: ${PGPASSWORD:?choose a password for the catalog}
    AWS_ACCESS_KEY_ID: archive
    AWS_SECRET_ACCESS_KEY: ${PGPASSWORD}
    AWS_ENDPOINT_URL: http://storage:8333
  volumes:
    - ./collections:/collections
  depends_on:
    catalog: { condition: service_healthy }
    temporal: { condition: service_healthy }

services:
  catalog:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: archive
      POSTGRES_PASSWORD: ${PGPASSWORD}
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30

  # Temporal's single-process server, which has no login: its pages are offered on loopback only.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    user: root
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /data/temporal.sqlite]
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    ports:
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/data
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 2s
      retries: 30

  storage:
    profiles: [s3]
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: archive
      AWS_SECRET_ACCESS_KEY: ${PGPASSWORD}
    volumes:
      - storage:/data

  worker:
    <<: *statewarc
    restart: unless-stopped
    command: [worker, --temporal, "temporal:7233", --catalog, "postgresql://archive@catalog/archive"]
    shm_size: 1gb
    stop_grace_period: 1m
    scale: 2

  statewarc:
    <<: *statewarc
    profiles: [command]

volumes:
  catalog:
  temporal:
  storage:
