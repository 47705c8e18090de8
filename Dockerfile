FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --bin jenkube

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/jenkube /usr/local/bin/jenkube
USER 65532:65532
ENTRYPOINT ["jenkube"]
CMD ["run"]
