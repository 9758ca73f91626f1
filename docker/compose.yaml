# The service, a further worker and PostgreSQL. docs/deployment.md says what goes in triage.env.
name: triage-bot

x-bot: &bot
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  env_file: triage.env
  environment:
    TRIAGE_DATABASE_URL: postgresql://triage:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/triage
  volumes:
    - data:/data
  read_only: true
  tmpfs:
    - /tmp
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy

services:
  service:
    <<: *bot
    ports:
      - 127.0.0.1:8080:8080 # put a proxy with TLS in front
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/healthz')"]
      interval: 30s

  worker:
    <<: *bot
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: triage
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, triage]
      interval: 5s

volumes:
  data:
  postgres:
