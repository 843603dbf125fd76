# docker compose up                          the gateway, a simulated vCenter and Jaeger
# docker compose --profile reconciler up     and the reconciler, on your kubeconfig's cluster
#
# Everything listens on loopback only. docs/install.md lists the variables.
name: mooring

x-service: &service
  # As on the host, 127.0.0.1 then leads to a local cluster, and the gateway needs no TLS.
  network_mode: host
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-build: &build
  context: .
  args:
    BUILT_ON: ${MOORING_BUILT_ON:-container}

services:
  gateway:
    <<: *service
    build: *build
    command:
      - vcenter-gateway
      - --govc
      - --log-format=text
      - --listen=${MOORING_GATEWAY:-127.0.0.1:50051}
      # Of this machine's users, it serves the owner of this file, and the reconciler's if one is named.
      - --local-user=/etc/docker-compose.yml,${MOORING_UID:-0}
    # Two files, so that the simulator's unchecked certificate never carries over to a real vCenter.
    env_file: packaging/compose/${GOVC_URL:+real-}vcenter.env
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://127.0.0.1:${MOORING_OTLP_PORT:-4317}
    volumes:
      - ./docker-compose.yml:/etc/docker-compose.yml:ro
      - ${GOVC_TLS_CA_CERTS:-/dev/null}:/etc/vcenter/ca.pem:ro
      - ${GOVC_TLS_KNOWN_HOSTS:-/dev/null}:/etc/vcenter/known_hosts:ro

  vcenter:
    <<: *service
    build:
      <<: *build
      target: simulator
    command: ["--proxy=127.0.0.1:${MOORING_SIMULATOR_PORT:-8989}"]
    tmpfs: ["/tmp:mode=1777"]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports:
      - 127.0.0.1:${MOORING_OTLP_PORT:-4317}:4317
      - 127.0.0.1:${MOORING_JAEGER_PORT:-16686}:16686

  reconciler:
    <<: *service
    profiles: [reconciler]
    build: *build
    command: [cluster-api-reconciler, --kubeconfig=/etc/kubeconfig, --log-format=text, --webhook-port=-1]
    # Someone who may read the kubeconfig.
    user: ${MOORING_UID:-1000}
    # It exits when it loses its Lease.
    restart: on-failure
    environment:
      MOORING_GATEWAY: ${MOORING_GATEWAY:-127.0.0.1:50051}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://127.0.0.1:${MOORING_OTLP_PORT:-4317}
      POD_NAMESPACE: ${MOORING_NAMESPACE:-default}
    volumes:
      - type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /etc/kubeconfig
        read_only: true
