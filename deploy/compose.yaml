# Council with a worker, PostgreSQL and Redis. Put COUNCIL_URL, POSTGRES_PASSWORD (letters and
# digits) and any API keys in a file called .env beside this one.

name: council

x-council: &council
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    COUNCIL_URL: ${COUNCIL_URL:?set it in deploy/.env}
    COUNCIL_DATABASE_URL: postgresql://council:${POSTGRES_PASSWORD}@postgres/council
    COUNCIL_REDIS_URL: redis://redis
  volumes:
    - home:/var/lib/council
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  serve:
    <<: *council
    # For the proxy on this machine, which must be the only way in.
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")

  worker:
    <<: *council
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: council
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    # Each Council process may open about 30.
    command: [postgres, -c, max_connections=300]
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, council]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It only passes messages on, and has nothing to keep.
    command: [redis-server, --save, ""]

volumes:
  home:
  database:
