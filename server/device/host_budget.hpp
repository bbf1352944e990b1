#pragma once

// The CPU, software devices and integrated GPUs all keep their tensors in the host's memory. Their
// processes note what they hold in one ledger, so that together they stay within its limit.

#include <sys/types.h>

#include <array>
#include <atomic>
#include <memory>

#include "base/os/handover.hpp"
#include "server/runtime/shared_budget.hpp"

namespace gpud::core::server {

struct LedgerEntry {
  std::atomic<pid_t> process;  // 0 if the entry is free
  std::atomic<uint64_t> bytes;
};
using LedgerEntries = std::array<LedgerEntry, 256>;

/// The supervisor's side.
class HostLedger {
 public:
  HostLedger();

  /// A descriptor that every child inherits.
  int file() const { return file_.get(); }

  /// The process has ended, so the system has its memory back.
  void strike_out(pid_t process);

 private:
  Descriptor file_;
  std::shared_ptr<LedgerEntries> entries_;
};

/// A child's side.
class HostBudget final : public SharedBudget {
 public:
  HostBudget(int ledger_file, uint64_t limit);

  void hold(uint64_t bytes) override;
  uint64_t left() const override;

 private:
  LedgerEntry& own_entry();
  uint64_t total() const;

  std::shared_ptr<LedgerEntries> entries_;
  LedgerEntry* own_ = nullptr;  // until it first holds memory
  uint64_t limit_;
};

}  // namespace gpud::core::server
