FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /hooklog ./cmd/hooklog

# No shell and no root, but the certificate authorities that receivers' HTTPS needs.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /hooklog /usr/local/bin/hooklog
ENV HOOKLOG_LISTEN=:8484
EXPOSE 8484
ENTRYPOINT ["/usr/local/bin/hooklog"]
CMD ["serve"]
