MODULES := . bench migrate
SOAK    ?= 10m
FUZZ    ?= 20s

# The cloud providers' libraries take minutes to compile. Only the release and the S3 test need them.
export GOFLAGS := $(shell go env GOFLAGS) -tags=nocloud

.PHONY: test race lint study bench soak fuzz dist

test:
	go test ./...

# The tests in which goroutines meet most. The whole set is too slow for CI: go test -race -short -timeout 0 ./...
RACY := Linearizable|^TestClose|HotKey|^TestWatch|BackupWhile|LiveCheckAgrees|LocalCacheIsShared|^TestSeeds|FullAtClose
race:
	go test -race -short ./admin ./cache/... ./db/internal/... ./vfs ./wal
	go test -race -short -run '$(RACY)' ./db ./tests/simulation

lint:
	! gofmt -l . | grep .
	for m in $(MODULES); do (cd $$m && go vet ./... && golangci-lint run ./...) || exit; done

study:
	go run ./cmd/sluice study

# See bench/README.md for its variables.
bench:
	$(MAKE) -C bench bench

# The largest value and batch, which take several GiB of memory. Then simulated
# crashes and faults for as long as SOAK says, and again with stalls between statements.
soak:
	go test ./tests/scenario -run '^TestLargestValueAndBatch$$' -v -huge
	go test ./tests/simulation -run Soak -v -timeout 0 -soak $(SOAK)
	go test ./tests/simulation -run Stalls -v -timeout 0 -soak $(SOAK) -stalls

# Every fuzz target, each for as long as FUZZ says. The list is taken apart from
# the pipe, which would hide a package whose tests do not compile.
fuzz:
	list=$$(go test -list '^Fuzz' ./...) || { echo "$$list" | grep -Ev '^(Fuzz|ok|[?])'; exit 1; }; \
	echo "$$list" | awk '/^Fuzz/ { t[n++] = $$1 } /^ok/ { while (n) print $$2, t[--n] }' | \
		while read pkg target; do go test $$pkg -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ) || exit; done

dist:
	GOFLAGS= scripts/dist
