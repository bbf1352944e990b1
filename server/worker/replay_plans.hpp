#pragma once

#include "base/lru_cache.hpp"
#include "server/worker/programs.hpp"

namespace gpud::core::server {

/// Lets a program that is replayed on the same memory with the same scalars skip checking and
/// planning. The second such replay's tasks are noted, and later ones run them as the device's own
/// recording, with intermediate results in memory that the plan keeps.
class ReplayPlans {
 public:
  ReplayPlans(Device& device, const DeviceInfo& info, MemoryPool& pool, const Programs& programs,
              Buffers& buffers, JobQueue& jobs);

  enum class Stage : uint8_t { unseen, seen, noted, ready, unfit };

  /// What begin() would find.
  Stage stage_of(const Replay& replay, bool fuses);

  /// True if it queued all of the replay's jobs. Otherwise the caller expands it.
  bool begin(const Replay& replay, bool fuses);

  // What an expanded replay does. One that moved bytes to or from the host, or failed in any part,
  // cannot be repeated blindly.
  void note(const DeviceJob& job);
  void end(bool is_repeatable);

  void forget(ProgramId program);
  void clear();

 private:
  /// The program, then everything that its tasks depend on.
  using Key = std::vector<uint64_t>;
  using Place = std::pair<Memory*, uint64_t>;  // of a block

  struct NotedTask {
    Task task;
    std::vector<Place> places;
  };

  struct Plan {
    Stage stage = Stage::seen;
    std::vector<NotedTask> noted;
    std::map<Place, uint64_t> scratch_sizes;
    std::vector<std::shared_ptr<const Block>> scratch;
    std::vector<RecordedJob> jobs;
  };

  struct Noting {
    Key key;
    std::vector<Place> given;  // sorted
    Plan plan;
    uint64_t weight = 0;
  };

  /// Nothing if a tensor is invalid or holds an error.
  std::optional<Key> key_of(const Replay& replay, bool fuses) const;
  void record(Plan& plan);

  template <class Visitor>
  void for_each_tensor(const Replay& replay, const Visitor& visit) const;

  Device& device_;
  MemoryPool& pool_;
  const Programs& programs_;
  Buffers& buffers_;
  JobQueue& jobs_;
  uint64_t capacity_;   // in bytes, of the host and the device together
  uint64_t trims_ = 0;  // the pool's, at the last replay
  LruCache<Key, Plan> plans_;
  std::optional<Noting> noting_;
};

}  // namespace gpud::core::server
