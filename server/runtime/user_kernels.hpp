#pragma once

#include <map>

#include "kernels/tasks/task.hpp"

namespace gpud::core::server {

/// The kernels that a session's client has sent.
class UserKernels {
 public:
  /// For work that is no client's.
  static const UserKernels& none() {
    static const UserKernels empty;
    return empty;
  }

  /// An id is never used again, since plans go by it.
  void require_room_for(KernelId id) const {
    if (id <= last_id_) fail(ErrorKind::invalid, "kernel ", id, " is not a new one");
    if (codes_.size() == max_kernels)
      fail(ErrorKind::out_of_memory, "a session holds at most ", max_kernels, " kernels");
  }

  void add(KernelId id, std::shared_ptr<const UserCode> code) {
    codes_[last_id_ = id] = std::move(code);
  }

  /// The client cannot always tell whether a definition went through, so any id will do.
  void forget(KernelId id) { codes_.erase(id); }
  void clear() { codes_.clear(); }

  UserKernel at(const KernelSetup& setup) const {
    const auto found = codes_.find(setup.kernel);
    if (found == codes_.end()) fail(ErrorKind::invalid, "unknown kernel ", setup.kernel);
    return {found->second, setup};
  }

  /// Whether a run, which need not be valid, was to write that input.
  bool writes(KernelId id, size_t input) const {
    const auto found = codes_.find(id);
    return found != codes_.end() && found->second->signature.writes_input(input);
  }

 private:
  static constexpr size_t max_kernels = 1024;

  std::map<KernelId, std::shared_ptr<const UserCode>> codes_;
  KernelId last_id_ = 0;
};

}  // namespace gpud::core::server
