# docker compose up --build, then http://127.0.0.1:8000
x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:size=64m"]
  restart: unless-stopped

services:
  layout:
    <<: *locked-down
    build: .
    image: surface-layout
    environment:
      - SURFACE_LAYOUT_API_KEY
    stop_grace_period: 40s  # the deadline, and a little more
    deploy:
      replicas: 2
      resources:
        limits:
          cpus: "1"  # one worker for each
          memory: 3g

  proxy:
    <<: *locked-down
    image: nginxinc/nginx-unprivileged:1.28-alpine
    ports:
      - "127.0.0.1:8000:8080"  # set an API key before you open this to other machines
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      layout:
        condition: service_healthy
