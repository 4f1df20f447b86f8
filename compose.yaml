# Serves a project with `transloom serve`: PROJECT=/path/to/my-model docker compose up
# The folder holds transloom.yaml, its workspace, and keys.txt with one API key a line.
services:
  transloom:
    build: .
    command: [transloom.yaml, --api-key-file=keys.txt, --access-log, --suggestions]
    user: "${PROJECT_OWNER:-1000:1000}"
    volumes:
      - {type: bind, source: "${PROJECT:?Set PROJECT to the folder that holds transloom.yaml}", target: /project}
    ports: ["127.0.0.1:8501:8501"]
    stop_grace_period: 1m
    restart: unless-stopped

  # With `--profile tls`, Caddy gets a certificate for DOMAIN and passes requests on.
  tls:
    profiles: [tls]
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${DOMAIN:-localhost}", --to, "transloom:8501"]
    ports: ["${TLS_ADDRESS:-127.0.0.1}:80:80", "${TLS_ADDRESS:-127.0.0.1}:443:443"]
    volumes: ["certificates:/data"]
    restart: unless-stopped

volumes:
  certificates:
