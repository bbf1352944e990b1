#include "server/keys/key_ring.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace gpud::core::server {
namespace {

/// It changes when the file does. A file that changed within the clock's last tick may change again
/// unseen, so it gets another stamp once it has settled.
std::string stamp_of(const std::filesystem::path& file) {
  struct stat state{};
  if (stat(file.c_str(), &state) != 0) return "absent";
  return text(state.st_ino, ' ', state.st_size, ' ', state.st_ctim.tv_sec, ' ',
              state.st_ctim.tv_nsec, std::time(nullptr) - state.st_ctim.tv_sec < 2 ? " new" : "");
}

}  // namespace

KeyRing::KeyRing(const Settings& settings) {
  if (settings.is_private) return;
  for (KeySource& source : key_sources(settings)) followed_.push_back({std::move(source)});
  refresh();
}

void KeyRing::refresh() {
  for (auto& [source, stamp, grants, complaint] : followed_) {
    const std::string now = stamp_of(source.file);
    if (std::exchange(stamp, now) == now && complaint.empty()) continue;
    try {
      grants = source.read();
      complaint.clear();
      ++changes_;
    } catch (const Error& error) {
      if (std::exchange(complaint, error.what()) != error.what()) complaints_.push_back(complaint);
    }
  }
}

const Grant* KeyRing::find(const std::string& key_id, bool trusts_unusable) const {
  for (const Followed& one : followed_) {
    if (!one.complaint.empty() && !trusts_unusable) continue;
    for (const Grant& grant : one.grants) {
      if (grant.key.id == key_id) return &grant;
    }
  }
  return nullptr;
}

std::vector<std::string> KeyRing::ids() const {
  std::vector<std::string> all;
  for (const Followed& one : followed_) {
    for (const Grant& grant : one.grants) all.push_back(grant.key.id);
  }
  return all;
}

bool KeyRing::is_empty() const {
  return std::ranges::all_of(followed_, [](const Followed& one) { return one.grants.empty(); });
}

bool may_send_kernels(const Settings& settings, const KeyRing& keys, const std::string& owner_id) {
  const Grant* grant = keys.find(owner_id);
  return settings.allows_kernels || (grant != nullptr && grant->allows_kernels);
}

void require_right_to_kernels(const Settings& settings, const KeyRing& keys,
                              const std::string& owner_id, const char* doing) {
  if (may_send_kernels(settings, keys, owner_id)) return;
  fail(ErrorKind::denied, doing,
       " needs a key from `gpud key add --kernels`, a daemon with --allow-kernels, or the address "
       "'local'");
}

}  // namespace gpud::core::server
