#include "server/device/host_budget.hpp"

#include <algorithm>

#include "server/io/shared_memory.hpp"

namespace gpud::core::server {

HostLedger::HostLedger()
    : file_(make_inherited_file("ledger")), entries_(map_shared<LedgerEntries>(file())) {}

void HostLedger::strike_out(pid_t process) {
  for (LedgerEntry& entry : *entries_) {
    if (entry.process != process) continue;
    entry.bytes = 0;
    entry.process = 0;
  }
}

HostBudget::HostBudget(int ledger_file, uint64_t limit)
    : entries_(map_shared<LedgerEntries>(ledger_file)), limit_(limit) {}

LedgerEntry& HostBudget::own_entry() {
  if (own_ != nullptr) return *own_;
  for (LedgerEntry& entry : *entries_) {
    pid_t nobody = 0;
    if (entry.process.compare_exchange_strong(nobody, getpid())) return *(own_ = &entry);
  }
  fail(ErrorKind::unavailable, "at most ", entries_->size(), " processes share the host's memory");
}

// The share is written before the others are read, so of two that grow at once, one sees both.
void HostBudget::hold(uint64_t bytes) {
  const uint64_t before = own_entry().bytes.exchange(bytes);
  const uint64_t all = total();
  if (bytes <= before || all <= limit_) return;
  own_entry().bytes = before;
  fail(ErrorKind::out_of_memory, "the devices that use the host's memory share ", limit_,
       " bytes of it, and hold ", all - (bytes - before));
}

uint64_t HostBudget::left() const {
  return limit_ - std::min(total(), limit_);
}

uint64_t HostBudget::total() const {
  uint64_t sum = 0;
  for (const LedgerEntry& entry : *entries_) sum += entry.bytes;
  return sum;
}

}  // namespace gpud::core::server
