# One static binary on an empty base. From the root of a Cargo workspace:
#
#   docker build -f docker/Dockerfile -t actorpool .
#   docker build -f docker/Dockerfile -t my-workers --build-arg PACKAGE=my-workers .

# Needs cargo, a C compiler, and glibc 2.34 or later, whose static library resolves names itself.
ARG BUILDER=rust:1.95-slim-bookworm

# The manifests with empty sources. They seldom change, so the dependencies' layer stays cached.
FROM ${BUILDER} AS outline
WORKDIR /source
COPY . .
RUN find . -type f ! -name '*.rs' ! -name Cargo.toml ! -name Cargo.lock \
        ! -name 'rust-toolchain*' ! -path './.cargo/*' -delete \
    && find . -name '*.rs' -exec sh -c 'for file; do echo "fn main() { }" > "$file"; done' sh {} +

FROM ${BUILDER} AS build
ARG PACKAGE=actorpool
ARG BIN=${PACKAGE}
# With a target named, the flags leave out build scripts and macros, which cannot be static.
ENV CARGO_BUILD_TARGET=host-tuple CARGO_TARGET_DIR=/target CARGO_PROFILE_RELEASE_STRIP=symbols
ARG RUSTFLAGS
ENV RUSTFLAGS="-C target-feature=+crt-static ${RUSTFLAGS}"
WORKDIR /source
COPY --from=outline /source .
# This step only fills the cache. The next build reports any real fault.
RUN cargo build --release --locked --package "$PACKAGE" --bin "$BIN" || true
COPY . .
# Cargo goes by the files' times, and the real sources are older than the empty ones.
RUN find . -name '*.rs' -exec touch {} + \
    && cargo build --release --locked --package "$PACKAGE" --bin "$BIN" \
    && install -D /target/*/release/"$BIN" /image/actorpool \
    && install -D -m 644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt \
    && echo 'hosts: files dns' > /image/etc/nsswitch.conf

FROM scratch
COPY --from=build /image /
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# Beyond loopback, the server starts only with access control or ACTORPOOL_ALLOW_ANONYMOUS=true.
ENV ACTORPOOL_LISTEN=0.0.0.0:50051 ACTORPOOL_ADMIN_LISTEN=0.0.0.0:9464
EXPOSE 50051 9464
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["/actorpool", "--health-check"]
ENTRYPOINT ["/actorpool"]
