# docker buildx build --platform linux/amd64,linux/arm64 --push -t REGISTRY/csrgate:VERSION .

# Go cross-compiles, so every platform is built natively.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /csrgate ./cmd/csrgate

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/csrgate/csrgate \
      org.opencontainers.image.licenses=Apache-2.0
COPY LICENSE /LICENSE
COPY --from=build /csrgate /csrgate
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/csrgate"]
