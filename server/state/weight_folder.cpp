#include "server/state/weight_folder.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include "base/bytes.hpp"
#include "server/process/owner.hpp"

namespace gpud::core::server {
namespace {

namespace fs = std::filesystem;

struct WeightFile {
  fs::file_time_type last_use;
  uint64_t size;
  fs::path path;

  std::string owner() const {
    const std::string name = path.filename();
    return name.substr(0, name.find('-'));
  }
};

struct Holding {
  uint64_t size = 0;
  std::vector<WeightFile> files;  // the last was used longest ago
};

std::vector<WeightFile> weight_files_in(const fs::path& folder) {
  std::vector<WeightFile> files;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    std::error_code gone;
    const uint64_t size = WeightFolder::size_on_disk(entry.file_size(gone));
    if (!gone) files.push_back({entry.last_write_time(gone), size, entry.path()});
  }
  return files;
}

}  // namespace

uint64_t WeightFolder::size_on_disk(uint64_t size) {
  return round_up<uint64_t>(size, 4 * kibibyte);
}

uint64_t WeightFolder::make_room(const std::string& owner, uint64_t needed,
                                 uint64_t capacity) const {
  std::vector<WeightFile> files = weight_files_in(path_);
  std::ranges::sort(files, std::greater(), &WeightFile::last_use);
  std::map<std::string, Holding> holdings;
  uint64_t used = 0;
  for (WeightFile& file : files) {
    Holding& holding = holdings[Owner::group_of(file.owner())];
    holding.size += file.size;
    used += file.size;
    holding.files.push_back(std::move(file));
  }
  if (used + needed <= capacity) return used;

  Holding& own = holdings[Owner::group_of(owner)];
  own.size += needed;
  const uint64_t share = capacity / holdings.size();
  const bool is_past_its_share = own.size > share;
  const auto excess = [&](const Holding& holding) {
    return holding.size > share || (&holding == &own && is_past_its_share) ? holding.size : 0;
  };
  // It frees a sixteenth if it may, so that many small files do not each have the folder listed.
  const uint64_t target = capacity - std::max(needed, capacity / 16);
  std::vector<fs::path> evicted;
  uint64_t left = used;
  while (left > target) {
    Holding& largest = *std::ranges::max_element(std::views::values(holdings), {}, excess);
    if (excess(largest) == 0 || largest.files.empty()) break;
    largest.size -= largest.files.back().size;
    left -= largest.files.back().size;
    evicted.push_back(std::move(largest.files.back().path));
    largest.files.pop_back();
  }
  if (left + needed > capacity) return used;
  for (const fs::path& file : evicted) fs::remove(file);
  return left;
}

void WeightFolder::remove_if_owner(
    const std::function<bool(const std::string&)>& is_unwanted) const {
  for (const WeightFile& file : weight_files_in(path_)) {
    if (is_unwanted(file.owner())) fs::remove(file.path);
  }
}

}  // namespace gpud::core::server
