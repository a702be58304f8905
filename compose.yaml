# One node and its Postgres. docs/operating.md shows how to make the three secrets in .env.
name: hooklog

services:
  hooklog:
    build: .
    restart: unless-stopped
    stop_grace_period: 1m # to finish and record the requests under way
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:8484:8484"]
    env_file: .env # for any further settings
    environment:
      HOOKLOG_DATABASE_URL: postgres://hooklog@postgres/hooklog
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
      HOOKLOG_ROOT_KEY: ${HOOKLOG_ROOT_KEY:?set it in .env to the output of openssl rand -hex 24}
      HOOKLOG_ENCRYPTION_KEYS: ${HOOKLOG_ENCRYPTION_KEYS:?set it in .env to the output of openssl rand -base64 32}

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: hooklog
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the image first runs a temporary server on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hooklog]
      interval: 2s
      retries: 30

volumes:
  postgres:
