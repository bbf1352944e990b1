#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "server/device_record.hpp"
#include "server/worker/open_device.hpp"

namespace gpud::core::server {

/// Checks a device against the reference, and knows what it may be trusted with. Any thread may
/// call the const methods.
class Verifier {
 public:
  /// Runs the self-test, unless the device has passed it with this driver. A dtype that fails is
  /// dropped; if that is f32, this throws.
  Verifier(const Settings& settings, const Assignment& assignment, OpenDevice& open);

  /// As the `verify` command. `limits` holds the kernels to try.
  std::optional<Error> verify(Op op, DType dtype, const Limits& limits);

  /// It grows whenever what follows changes, and is never 0.
  uint64_t revision() const { return revision_; }

  /// Sets what the device offers, and what is verified with these kernels.
  void amend(DeviceInfo& info, const Tuning& kernels) const;

  DTypeSet portable_dtypes() const;
  std::vector<Advice> advice() const;

 private:
  struct Fault {
    std::string error;
    bool is_withdrawn;  // or else the portable kernel got it right
  };
  using Faults = std::map<std::pair<Op, DType>, Fault>;

  void self_test();
  void test_decoding();

  /// Throws for an error that is no fault of the device's.
  std::optional<Fault> find_fault(Op op, DType dtype, Limits limits, bool quick);

  void take(const nlohmann::json& fields);
  void save();

  const Assignment& assignment_;
  OpenDevice& open_;
  DeviceRecord file_;
  bool has_passed_ = false;  // the whole self-test
  DTypeSet tested_;
  std::map<DType, std::string> dropped_;  // and why

  mutable std::mutex mutex_;  // for writing faults_, and for reading it in the const methods
  Faults faults_;
  std::atomic<uint64_t> revision_{1};
};

}  // namespace gpud::core::server
