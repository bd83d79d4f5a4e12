# From the top of the repository:
#   docker build -f examples/kubernetes/Dockerfile -t registry.example/orders:1 .
FROM golang:1.27 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./examples/kubernetes/orders ./cmd/sluice

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/ /usr/local/bin/
ENTRYPOINT ["orders"]
