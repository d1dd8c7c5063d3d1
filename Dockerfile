ARG BUILDER=golang:1.26

FROM --platform=${BUILDPLATFORM:-linux} ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=${TARGETARCH} go build -tags grpcnotrace -ldflags "-s -w -X main.version=${VERSION}" -o /nodevet ./cmd/nodevet

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title=nodevet org.opencontainers.image.version=${VERSION}
COPY --from=build /nodevet /nodevet
ENTRYPOINT ["/nodevet"]
