#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "server/io/channel.hpp"
#include "server/state/device_record.hpp"
#include "server/verify/faults.hpp"

namespace gpud::core::server {

/// Checks a device against the reference, and knows what it may be trusted with. Any thread may
/// call hear() and the const methods.
class Verifier {
 public:
  /// Runs the self-test, unless the device has passed it with this driver. A dtype that fails is
  /// dropped; if that is f32, this throws.
  Verifier(const Settings& settings, const Assignment& assignment, OpenDevice& open);

  /// As the `verify` command. `limits` holds the kernels to try.
  std::optional<Error> verify(Op op, DType dtype, const Limits& limits);

  /// Takes a checker's report, unless it has had that one.
  void hear(const CheckReport& report);
  uint64_t checks_done() const;

  /// It grows whenever what follows changes, and is never 0.
  uint64_t revision() const { return revision_; }

  /// Sets what the device offers, and what is verified with these kernels.
  void amend(DeviceInfo& info, const Tuning& kernels) const;

  DTypeSet portable_dtypes() const;
  std::vector<Advice> advice() const;

 private:
  using Faults = std::map<std::pair<Op, DType>, Fault>;

  void self_test();
  void test_decoding();

  /// As find_fault(), without the dtypes that were dropped.
  std::optional<Fault> check(Op op, DType dtype, const Limits& limits, bool quick);

  /// Replaces what was known of the op in that dtype.
  void note(Op op, DType dtype, const std::optional<Fault>& fault);

  void take(const nlohmann::json& fields);
  void save();

  const Assignment& assignment_;
  OpenDevice& open_;
  DeviceRecord file_;
  bool has_passed_ = false;  // the whole self-test
  DTypeSet tested_;
  std::map<DType, std::string> dropped_;  // and why

  mutable std::mutex mutex_;  // for these two, and for writing the file
  Faults faults_;
  uint64_t checks_done_ = 0;
  std::atomic<uint64_t> revision_{1};
};

}  // namespace gpud::core::server
