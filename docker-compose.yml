# echo "ODDWATCH_API_KEY=$(openssl rand -hex 32)" >> .env
# docker compose up --build --scale scorer=2
name: oddwatch

x-oddwatch: &oddwatch
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    ODDWATCH_REDIS_URL: redis://redis:6379/0
    ODDWATCH_LOG_FORMAT: ${ODDWATCH_LOG_FORMAT:-}
    ODDWATCH_API_KEY: ${ODDWATCH_API_KEY:?put a key in .env, such as the output of openssl rand -hex 32}
  depends_on:
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *oddwatch
  healthcheck:
    test: [CMD, oddwatch, worker, --check]
    interval: 15s
    timeout: 10s
    start_period: 60s

services:
  redis:
    image: valkey/valkey:8.1-alpine
    # A write is on disk before it is acknowledged, and a full server refuses writes instead of dropping keys.
    command: [valkey-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction,
              --zset-max-ziplist-entries, "8"]
    restart: unless-stopped
    volumes:
      - redis-data:/data
    healthcheck:
      # valkey-cli exits 0 on an error reply, such as LOADING, so the answer itself is checked.
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      start_period: 60s

  api:
    <<: *oddwatch
    command: [api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      # Each is optional, and comes from .env. docs/alerts.md explains them.
      ODDWATCH_KEYS: ${ODDWATCH_KEYS:-}
      ODDWATCH_PUBLIC_URL: ${ODDWATCH_PUBLIC_URL:-}
      ODDWATCH_ALERTMANAGER_URL: ${ODDWATCH_ALERTMANAGER_URL:-}
      ODDWATCH_SLACK_URL: ${ODDWATCH_SLACK_URL:-}
      ODDWATCH_WEBHOOK_URL: ${ODDWATCH_WEBHOOK_URL:-}
      ODDWATCH_WEBHOOK_SECRET: ${ODDWATCH_WEBHOOK_SECRET:-}
    ports:
      - ${ODDWATCH_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  scorer:
    <<: *worker
    command: [worker, --role, scorer]

  trainer:
    <<: *worker
    command: [worker, --role, trainer]

volumes:
  redis-data:
