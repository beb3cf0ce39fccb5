#include "ops/reads.h"

#include "capi/guard.h"

using namespace ndb;

struct ndb_reads : Reads {};

ndb_reads* ndb_reads_new() {
  return guarded([] { return new ndb_reads; });
}

void ndb_reads_record(ndb_reads* reads) { Reads::record_into(reads); }

ndb_status ndb_reads_add(ndb_reads* reads, const ndb_array* array) {
  return guarded([&] { required(reads).add(required(array).array); });
}

bool ndb_reads_prefer_input(const ndb_reads* reads, const ndb_array* array) {
  return reads != nullptr && array != nullptr && array->array.is_row_major() &&
         reads->would_compare(array->array);
}

bool ndb_reads_untouched(const ndb_reads* reads) { return reads != nullptr && reads->untouched(); }

ndb_status ndb_reads_unchanged(const ndb_reads* reads, bool* unchanged) {
  return guarded([&] { required(unchanged) = required(reads).unchanged(); });
}

void ndb_reads_release(ndb_reads* reads) { delete reads; }
