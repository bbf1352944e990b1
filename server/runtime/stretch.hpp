#pragma once

#include "server/runtime/buffers.hpp"
#include "server/runtime/user_kernels.hpp"
#include "server/runtime/work.hpp"

namespace gpud::core::server {

/// Commands of a batch that allocate, apply, run kernels and release, taken as one graph. A buffer
/// that they both allocate and release is one of its temporaries, and the session never has it.
class Stretch final : public Work {
 public:
  Stretch(Buffers& session_buffers, uint64_t max_allocation,
          const UserKernels& kernels = UserKernels::none())
      : session_buffers_(session_buffers), kernels_(kernels), max_allocation_(max_allocation) {}

  void clear();

  /// False if the command cannot come next in it, and must be taken by itself. That is so for one
  /// that will fail, but an op that names a bad buffer throws instead. It must outlive this.
  bool add(const Command& command, uint64_t number);

  /// Whether it can have nothing to do with a buffer that is yet to be allocated.
  bool is_apart_from(BufferId id) const { return id > highest_id_; }

  bool has_ops() const { return !ops_.empty(); }

  /// Works out the key and the rest of a Work.
  void finish();

  void add_calls(Graph& graph) const override;

  /// The session's buffers that it releases.
  std::vector<BufferId> releases;

 private:
  struct Member {
    BufferId id;
    uint64_t size;
    bool is_new;
    bool is_released = false;

    bool is_temporary() const { return is_new && is_released; }
  };

  /// Its position among the members. Nothing if it is not one yet.
  std::optional<uint32_t> find(BufferId id) const;
  uint32_t join(BufferId id);

  bool add_allocation(const Allocate& allocation);
  bool add_release(BufferId id);

  Buffers& session_buffers_;
  const UserKernels& kernels_;
  uint64_t max_allocation_;
  std::vector<Member> members_;
  std::vector<std::pair<BufferId, uint32_t>> made_;  // in the order of their ids
  std::unordered_map<BufferId, uint32_t> found_;     // the others
  BufferId highest_id_ = 0;
  std::vector<const Command*> ops_;  // each an Apply or a RunKernel
  std::vector<uint32_t> named_;      // the member of each of their inputs and outputs
};

}  // namespace gpud::core::server
