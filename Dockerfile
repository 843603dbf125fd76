# One image with both services and `mooring`, and no shell.
#
#   docker build -t IMAGE .
#   make package && docker build --build-arg BUILT_ON=host -t IMAGE .    # pulls nothing

ARG BUILT_ON=container

FROM rust:1.95-bookworm AS rust
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release -p cluster-api-reconciler -p vcenter-gateway -p mooring && \
    cd target/release && \
    /source/packaging/image-files /files cluster-api-reconciler vcenter-gateway mooring

FROM scratch AS mooring-container
COPY --from=rust /files /

FROM scratch AS mooring-host
COPY dist/image/mooring /

# The simulated vCenter, for docker-compose.yml.
FROM golang:1.26-bookworm AS go
WORKDIR /source
COPY tests/fakes/vcenter .
RUN CGO_ENABLED=0 go build -o /files/usr/local/bin/vcenter ./cmd/vcenter

FROM scratch AS simulator-container
COPY --from=go /files /

FROM scratch AS simulator-host
COPY dist/image/simulator /

FROM simulator-${BUILT_ON} AS simulator
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["vcenter"]

FROM mooring-${BUILT_ON} AS mooring
LABEL org.opencontainers.image.title=Mooring org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["mooring", "--help"]
