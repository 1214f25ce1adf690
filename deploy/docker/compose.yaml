# The agent with a USB camera. It waits for its first model from `falcn push`.
#   FALCN_BROKER=mqtt://hub FALCN_DEVICE=till FALCN_TRUST=$PWD/fleet-key.pub docker compose -f deploy/docker/compose.yaml up -d
# On a Jetson, add: -f deploy/docker/compose.jetson.yaml
name: falcn

services:
  agent:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    command:
      - run
      - --broker=${FALCN_BROKER:?set it to the URL of the broker}
      - --device=${FALCN_DEVICE:?set it to a name, since a container cannot see the serial number}
      - --camera=0
      - --trust=/run/secrets/trust.pub
    environment:
      - FALCN_BROKER_PASSWORD
    secrets:
      - trust.pub
    devices:
      - ${FALCN_CAMERA:-/dev/video0}:/dev/video0
    volumes:
      - state:/var/lib/falcn
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    logging:
      driver: local

secrets:
  trust.pub:
    file: ${FALCN_TRUST:?set it to the full path of NAME.pub}

volumes:
  state:
