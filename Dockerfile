ARG BUILDER=golang:1.26

FROM --platform=${BUILDPLATFORM:-linux} ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=${TARGETARCH} go build -trimpath -tags grpcnotrace -ldflags "-s -w -X main.version=${VERSION}" -o /out/ ./cmd/nodevet ./cmd/nodevet-agent ./cmd/nodevet-witness

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title=nodevet org.opencontainers.image.version=${VERSION}
COPY --from=build /out/ /
# So that `kubectl exec POD -- nodevet check` finds it.
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/
# It runs the agent itself, in less memory, and hands every other command to /nodevet.
ENTRYPOINT ["/nodevet-agent"]
