#include "server/state/weight_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "server/process/log.hpp"
#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes pause_after_failure{1};

}  // namespace

WeightStore::Entry::Entry(WeightStore& store, fs::path path, fs::path draft, ContentHash expected)
    : store_(store),
      path_(std::move(path)),
      draft_(std::move(draft)),
      file_(draft_.empty() ? path_ : draft_,
            std::ios::binary | std::ios::in | (draft_.empty() ? std::ios::in : std::ios::out)),
      expected_(expected) {}

WeightStore::Entry::~Entry() {
  std::error_code gone;
  if (!draft_.empty()) fs::remove(draft_, gone);
}

bool WeightStore::Entry::read(MutableBytes piece) {
  file_.read(reinterpret_cast<char*>(piece.data), static_cast<std::streamsize>(piece.size));
  if (file_) hasher_.add({piece.data, piece.size});
  return file_ || finish();
}

bool WeightStore::Entry::write(ConstBytes piece) {
  hasher_.add(piece);
  if (file_
          .write(reinterpret_cast<const char*>(piece.data),
                 static_cast<std::streamsize>(piece.size))
          .flush())
    return true;
  store_.pause(system_message(errno));
  return false;
}

bool WeightStore::Entry::finish() {
  const bool is_right = file_ && hasher_.hash() == expected_;
  std::error_code evicted;
  if (!draft_.empty()) {
    if (is_right) fs::rename(draft_, path_, evicted);
  } else if (is_right) {
    fs::last_write_time(path_, fs::file_time_type::clock::now(), evicted);
    ++store_.hits_;
  } else {
    log(LogLevel::warning, "a cached weight is damaged, and will be fetched again");
    fs::remove(path_, evicted);
    ++store_.misses_;
  }
  return is_right;
}

WeightStore::WeightStore(const fs::path& state_dir, uint64_t capacity)
    : folder_(state_dir), capacity_(capacity) {}

fs::path WeightStore::path_of(const std::string& owner, const Weight& weight) const {
  return folder_.file_of(owner, text(weight.hash.to_string(), '-', weight.size));
}

std::unique_ptr<WeightStore::Entry> WeightStore::find(const std::string& owner,
                                                      const Weight& weight) {
  const fs::path path = path_of(owner, weight);
  std::error_code absent;
  if (is_open_to(owner) && fs::exists(path, absent))
    return std::make_unique<Entry>(*this, path, "", weight.hash);
  ++misses_;
  return nullptr;
}

std::unique_ptr<WeightStore::Entry> WeightStore::add(const std::string& owner,
                                                     const Weight& weight) {
  if (!is_open_to(owner) || weight.size == 0 ||
      WeightFolder::size_on_disk(weight.size) > capacity_ ||
      std::chrono::steady_clock::now() < paused_until_)
    return nullptr;
  const fs::path path = path_of(owner, weight);
  const fs::path draft = folder_.file_of(owner, text("draft-", getpid(), '-', ++drafts_));
  try {
    if (fs::exists(path) || !reserve(owner, draft, weight.size)) return nullptr;
    return std::make_unique<Entry>(*this, path, draft, weight.hash);
  } catch (const std::exception& exception) {
    std::error_code absent;
    fs::remove(draft, absent);
    pause(exception.what());
    return nullptr;
  }
}

// A file beside the folder holds at least what the folder takes, so that it is seldom listed. A
// draft has its full size from the start, and one that a crash left is evicted like any file.
bool WeightStore::reserve(const std::string& owner, const fs::path& draft, uint64_t size) {
  fs::create_directories(folder_.path());
  const Descriptor tally = lock_file(folder_.path().string() + ".used", O_RDWR | O_CREAT);
  const uint64_t needed = WeightFolder::size_on_disk(size);
  uint64_t used = 0;
  if (!std::exchange(has_measured_, true) ||
      pread(tally.get(), &used, sizeof used, 0) != sizeof used || used > capacity_ - needed) {
    used = folder_.make_room(owner, needed, capacity_);
  }
  const bool fits = used <= capacity_ - needed;
  if (fits) used += needed;
  if (pwrite(tally.get(), &used, sizeof used, 0) != sizeof used)
    fail(ErrorKind::unavailable, system_message(errno));
  if (!fits) return false;
  std::ofstream(draft).close();
  fs::resize_file(draft, size);
  return true;
}

void WeightStore::pause(const std::string& cause) {
  paused_until_ = std::chrono::steady_clock::now() + pause_after_failure;
  log(LogLevel::warning, "no weight will be cached for a minute, since ", folder_.path(),
      " cannot be written: ", cause);
}

}  // namespace gpud::core::server
