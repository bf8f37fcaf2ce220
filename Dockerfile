# See docs/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    make dist PLATFORMS="linux/$TARGETARCH" VERSION="$VERSION" \
    && mkdir -p /out/state/geminga \
    && tar -xzf dist/geminga_*.tar.gz -C /out

FROM scratch
# For an archive in S3, an OAuth2 provider and other sites.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/geminga /usr/local/bin/
COPY --from=build /out/LICENSE /out/THIRD_PARTY_NOTICES /usr/share/doc/geminga/
# A new volume takes the owner of the directory that it covers.
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
USER 65532:65532
# node.data_dir is ./data by default.
WORKDIR /var/lib/geminga
VOLUME /var/lib/geminga
# The node refuses this host until it has a way to authenticate, or listen.allow_unauthenticated.
ENV GEMINGA_LISTEN_HOST=0.0.0.0
EXPOSE 6650 6651 7650 7651 8080 8443
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m CMD ["/usr/local/bin/geminga", "ready"]
ENTRYPOINT ["/usr/local/bin/geminga"]
CMD ["node"]
