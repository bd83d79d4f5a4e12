# See README.md. "make bench" and "make calls" need root unless DIR names a directory to measure.

# ROCKSDB is the prefix that RocksDB is installed under; without it RocksDB is left out.
ROCKSDB ?=
RUNS    ?= standard
FLAGS   ?=
DIR     ?=
VOLUME  ?= pl0
MOUNT   ?= /mnt/sluice-bench
OUT     ?= results
BIN     ?= results/bench

# Without -O2 Pebble's bundled ZSTD is built unoptimized, and RocksDB links to that copy too.
export CGO_CFLAGS := -O2
ifneq ($(ROCKSDB),)
TAGS := rocksdb,grocksdb_no_link
CGO_CFLAGS += -I$(ROCKSDB)/include
export CGO_LDFLAGS := -L$(ROCKSDB)/lib -Wl,-rpath,$(ROCKSDB)/lib -lrocksdb
endif

.PHONY: bench calls build test report

bench: build
ifneq ($(DIR),)
	"$(BIN)" run "$(DIR)" $(RUNS) --out "$(OUT)" $(FLAGS)
else
	for run in $(RUNS); do \
		case $$run in gp3*) profile=$$run ;; many-clients) profile=240,3500,100,256,400,400 ;; *) profile=pl0 ;; esac; \
		case $$run in large*) size=20G ;; *) size=12G ;; esac; \
		volume/volume up "$(MOUNT)" $$profile $$size || exit; \
		trap 'volume/volume down "$(MOUNT)"' EXIT; trap 'exit 1' INT TERM; \
		"$(BIN)" run "$(MOUNT)" $$run --out "$(OUT)" $(FLAGS) || exit; \
		volume/volume down "$(MOUNT)"; \
	done
endif
	"$(BIN)" report "$(OUT)"

calls: build
ifneq ($(DIR),)
	"$(BIN)" calls "$(DIR)" --out "$(OUT)/calls" $(FLAGS)
else
	volume/volume up "$(MOUNT)" $(VOLUME) || exit; \
	trap 'volume/volume down "$(MOUNT)"' EXIT; trap 'exit 1' INT TERM; \
	"$(BIN)" calls "$(MOUNT)" --budget $(VOLUME) --out "$(OUT)/calls-$(VOLUME)" $(FLAGS)
endif

build:
	go build -tags '$(TAGS)' -o "$(BIN)" .

test:
	go vet -tags '$(TAGS)' ./...
	go test -tags '$(TAGS)' ./...

report: build
	"$(BIN)" report "$(OUT)"
