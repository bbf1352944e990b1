# Name one service: docker compose --file containers/compose.yaml up --detach cuda
# docs/containers.md says how to make gpud.keys first.
name: gpud

x-daemon: &daemon
  ports: ["4783:4783", "127.0.0.1:9783:9783"]
  secrets: [keys]
  volumes: ["state:/var/lib/gpud"]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 20s # longer than --drain-time

services:
  cuda:
    <<: *daemon
    profiles: [cuda]
    image: gpud:cuda
    build: {context: .., dockerfile: containers/Dockerfile, target: cuda}
    command: [--key-file=/run/secrets/keys, --require=gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu, compute, graphics, utility]}]

  cpu: &slim
    <<: *daemon
    profiles: [cpu]
    image: gpud:slim
    build: {context: .., dockerfile: containers/Dockerfile, target: slim}
    command: [--key-file=/run/secrets/keys]

  # AMD and Intel cards
  mesa:
    <<: *slim
    profiles: [mesa]
    command: [--key-file=/run/secrets/keys, --require=gpu]
    devices: [/dev/dri]
    group_add: ["${RENDER_GID:-10001}"]

secrets:
  keys: {file: gpud.keys}

volumes:
  state:
