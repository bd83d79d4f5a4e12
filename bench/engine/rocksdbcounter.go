//go:build rocksdb

package engine

/*
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <rocksdb/c.h>

static uint64_t counter_of(const char *value) {
	uint64_t n;
	memcpy(&n, value, sizeof n);
	return le64toh(n);
}

static char *full_merge(void *state, const char *key, size_t key_bytes, const char *old, size_t old_bytes,
		const char *const *operands, const size_t *operand_bytes, int count, unsigned char *ok, size_t *new_bytes) {
	*new_bytes = old_bytes > sizeof(uint64_t) ? old_bytes : sizeof(uint64_t);
	char *value = calloc(*new_bytes, 1);
	if (old != NULL) memcpy(value, old, old_bytes);
	uint64_t sum = counter_of(value);
	for (int i = 0; i < count; i++) sum += counter_of(operands[i]);
	sum = htole64(sum);
	memcpy(value, &sum, sizeof sum);
	*ok = 1;
	return value;
}

static char *partial_merge(void *state, const char *key, size_t key_bytes,
		const char *const *operands, const size_t *operand_bytes, int count, unsigned char *ok, size_t *new_bytes) {
	return full_merge(state, key, key_bytes, NULL, 0, operands, operand_bytes, count, ok, new_bytes);
}

static void free_value(void *state, const char *value, size_t bytes) { free((void *)value); }
static void free_state(void *state) {}
static const char *operator_name(void *state) { return "bench.counter"; }

static rocksdb_mergeoperator_t *new_counter_operator(void) {
	return rocksdb_mergeoperator_create(NULL, free_state, full_merge, partial_merge, free_value, operator_name);
}
*/
import "C"

import (
	"unsafe"

	"github.com/linxGnu/grocksdb"
)

// newRocksCounterOperator returns the merge operator for shape.Batch's Add. RocksDB's own
// takes no text after a counter, and one in Go would cost it a call from C for each merge.
func newRocksCounterOperator() grocksdb.MergeOperator {
	return grocksdb.NewNativeMergeOperator(unsafe.Pointer(C.new_counter_operator()))
}
