#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "protocol/wire/messages.hpp"
#include "server/state/weight_folder.hpp"

namespace gpud::core::server {

/// Clients' weights on disk, each in a file that its owner and its contents name. Every worker
/// shares the folder. No failure here costs more than an upload.
class WeightStore {
 public:
  /// One weight on its way in or out, in pieces.
  class Entry {
   public:
    Entry(WeightStore& store, std::filesystem::path path, std::filesystem::path draft,
          ContentHash expected);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    // After one of these has given false, the entry is of no further use.
    bool read(MutableBytes piece);
    bool write(ConstBytes piece);

    /// After the last piece. False if the pieces do not have the hash; a file that was read is then
    /// removed, and one that was written is not kept.
    bool finish();

   private:
    WeightStore& store_;
    std::filesystem::path path_;
    std::filesystem::path draft_;  // empty for reading
    std::fstream file_;
    ContentHash expected_;
    Hasher hasher_;
  };

  WeightStore(const std::filesystem::path& state_dir, uint64_t capacity);

  /// Owners are given by their ids.
  bool is_open_to(const std::string& owner) const { return capacity_ > 0 && !owner.empty(); }

  /// Null if it is not there.
  std::unique_ptr<Entry> find(const std::string& owner, const Weight& weight);

  /// Null if it is there, or cannot be kept.
  std::unique_ptr<Entry> add(const std::string& owner, const Weight& weight);

  // Any thread may call these.
  uint64_t hits() const { return hits_; }
  uint64_t misses() const { return misses_; }

 private:
  std::filesystem::path path_of(const std::string& owner, const Weight& weight) const;

  /// False if there is no room that this owner may take.
  bool reserve(const std::string& owner, const std::filesystem::path& draft, uint64_t size);
  void pause(const std::string& cause);

  WeightFolder folder_;
  uint64_t capacity_;
  bool has_measured_ = false;
  uint64_t drafts_ = 0;
  std::chrono::steady_clock::time_point paused_until_;
  std::atomic<uint64_t> hits_{0};
  std::atomic<uint64_t> misses_{0};
};

}  // namespace gpud::core::server
