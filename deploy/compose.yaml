# The fulfillment template on one host. docs/how-to/operations.md says how to start it.
name: reach

x-process: &process
  image: agent-reach
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 40s

x-database: &database
  REACH_DATABASE_URL: postgresql://reach:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/reach

x-administrator: &administrator
  REACH_AMQP_URL: amqp://reach:${RABBITMQ_PASSWORD:?set it in deploy/.env}@rabbitmq:5672/reach

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 60s

# The file is touched whenever a heartbeat has gone through the broker, a core and the database.
x-heartbeat: &heartbeat
  <<: *checks
  test: [CMD-SHELL, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]

x-agent: &agent
  <<: *process
  healthcheck: *heartbeat
  depends_on:
    setup: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=200, -c, shared_buffers=256MB, -c, autovacuum_naptime=10s]
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [database]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach]

  rabbitmq:
    image: rabbitmq:4.2-management
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: reach
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in deploy/.env}
      RABBITMQ_DEFAULT_VHOST: reach
    restart: unless-stopped
    healthcheck:
      <<: *checks
      # Not rabbitmq-diagnostics: run early as root, it leaves a cookie that the broker cannot read.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]

  migrate:
    <<: *process
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [reach, migrate]
    environment: *database
    networks: [database]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  core:
    <<: *process
    command: [reach, core]
    deploy: { replicas: 2 }
    environment:
      <<: [*database, *administrator]
      REACH_MANAGEMENT_URL: http://rabbitmq:15672
    networks: [default, database]
    healthcheck: *heartbeat
    depends_on:
      migrate: { condition: service_completed_successfully }
      rabbitmq: { condition: service_healthy }

  # Applies reach.toml, and leaves each login in a volume that only its owner mounts.
  setup:
    <<: *process
    command:
      - sh
      - -ec
      - |
        reach apply
        reach agent credentials server --operator > /logins/server/url
        for agent in parser fulfillment exceptions; do
          reach agent credentials $$agent > /logins/$$agent/url
        done
    environment: *administrator
    volumes:
      - server-login:/logins/server
      - parser-login:/logins/parser
      - fulfillment-login:/logins/fulfillment
      - exceptions-login:/logins/exceptions
    restart: "no"
    depends_on:
      core: { condition: service_healthy }

  server:
    <<: *agent
    command: [reach, serve, --host, 0.0.0.0, --port, "8000"]
    environment: { REACH_AMQP_URL_FILE: /logins/server/url }
    volumes: ["server-login:/logins/server:ro"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  parser:
    <<: *agent
    command: [reach, agent, run, "reach_fulfillment.agents.parser:agent"]
    environment: { REACH_AMQP_URL_FILE: /logins/parser/url, TZ: Europe/London }
    volumes: ["parser-login:/logins/parser:ro"]

  fulfillment:
    <<: *agent
    command: [reach, agent, run, "reach_fulfillment.agents.fulfillment:agent"]
    environment: { REACH_AMQP_URL_FILE: /logins/fulfillment/url }
    volumes: ["fulfillment-login:/logins/fulfillment:ro"]

  exceptions:
    <<: *agent
    command: [reach, agent, run, "reach_fulfillment.agents.exceptions:agent"]
    environment: { REACH_AMQP_URL_FILE: /logins/exceptions/url }
    volumes: ["exceptions-login:/logins/exceptions:ro"]

networks:
  database: { internal: true }

volumes:
  postgres:
  server-login:
  parser-login:
  fulfillment-login:
  exceptions-login:
