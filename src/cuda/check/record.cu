#include "cuda/check/record.h"

#include <atomic>
#include <mutex>

#include "cuda/exec/device.h"

namespace strew {
namespace {

/* The list only grows, so every call can read it without a lock. */
struct DeviceRecord {
  int device;
  Record *record;
  const DeviceRecord *next;
};

std::atomic<const DeviceRecord *> records;
std::mutex records_mutex;

Record *find_record(int device) {
  for (const DeviceRecord *each = records; each; each = each->next) {
    if (each->device == device) return each->record;
  }
  return nullptr;
}

bool is_full(const Record &record) {
  return __atomic_load_n(&record.state, __ATOMIC_ACQUIRE) == Record::kFull;
}

bool take(Record *record, strew_index_error &error) {
  if (!record || !is_full(*record)) return false;
  const std::lock_guard<std::mutex> lock(records_mutex);
  if (!is_full(*record)) return false; /* Another thread was first. */
  error = record->error;
  __atomic_store_n(&record->state, Record::kEmpty, __ATOMIC_RELEASE);
  return true;
}

} // namespace

Record *record_of(const strew_env &env) {
  if (Record *record = find_record(env.device.id)) return record;
  const std::lock_guard<std::mutex> lock(records_mutex);
  if (Record *record = find_record(env.device.id)) return record;
  auto *record = static_cast<Record *>(platform::allocate_mapped(env, sizeof(Record)));
  records = new DeviceRecord{env.device.id, record, records};
  return record;
}

bool take_error(const strew_env &env, strew_index_error &error) {
  return take(find_record(env.device.id), error);
}

bool await_error(const strew_env &env, strew_index_error &error) {
  bool found = false;
  for (const DeviceRecord *each = records; each; each = each->next) {
    strew_env there = env;
    there.device = {STREW_CUDA, each->device};
    const Device device(there);
    platform::finish_work(there);
    found = found || take(each->record, error);
  }
  return found;
}

} // namespace strew
