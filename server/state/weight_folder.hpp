#pragma once

#include <filesystem>
#include <functional>

namespace gpud::core::server {

/// The files of the weight cache, and which of them go. A file's name is its owner's id, a dash,
/// and the rest. Any process may remove a file at any time.
class WeightFolder {
 public:
  explicit WeightFolder(const std::filesystem::path& state_dir)
      : path_(state_dir / "weights" / "v1") {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path file_of(const std::string& owner, const std::string& rest) const {
    return path_ / (owner + '-' + rest);
  }

  /// What a file counts as: whole blocks, so that tiny ones are bounded in number.
  static uint64_t size_on_disk(uint64_t size);

  /// Removes files until `needed` more bytes of this owner's fit. Whoever holds the most loses what
  /// it used longest ago, and nobody within an equal share loses anything to another. Gives what
  /// the folder then takes. If the bytes cannot fit, it removes nothing.
  uint64_t make_room(const std::string& owner, uint64_t needed, uint64_t capacity) const;

  void remove_if_owner(const std::function<bool(const std::string& id)>& is_unwanted) const;

 private:
  std::filesystem::path path_;
};

}  // namespace gpud::core::server
