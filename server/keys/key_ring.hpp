#pragma once

#include "server/keys/key_files.hpp"
#include "server/process/owner.hpp"

namespace gpud::core::server {

/// The keys that hold now. Each of the daemon's processes follows the files by itself.
class KeyRing {
 public:
  /// A source that cannot be used admits nobody until it is mended, and revokes nothing.
  explicit KeyRing(const Settings& settings);

  /// Reads the files that have changed.
  void refresh();

  /// Null if there is none. It lives until the next refresh.
  const Grant* find(const std::string& key_id) const { return find(key_id, false); }

  // These two count the keys of a source that cannot be used just now.
  std::vector<std::string> ids() const;
  bool holds(const std::string& key_id) const { return find(key_id, true) != nullptr; }

  bool is_revoked(const Owner& owner) const { return owner.has_key() && !holds(owner.id); }
  bool is_empty() const;

  /// It grows whenever the keys may have changed.
  uint64_t changes() const { return changes_; }

  /// Those of sources that could not be used, since the last call.
  std::vector<std::string> take_complaints() { return std::exchange(complaints_, {}); }

 private:
  struct Followed {
    KeySource source;
    std::string stamp;
    std::vector<Grant> grants;  // as last read
    std::string complaint;      // if it cannot be used
  };

  const Grant* find(const std::string& key_id, bool trusts_unusable) const;

  std::vector<Followed> followed_;
  std::vector<std::string> complaints_;
  uint64_t changes_ = 0;
};

bool may_send_kernels(const Settings& settings, const KeyRing& keys, const std::string& owner_id);

/// `doing` completes "... needs a key".
void require_right_to_kernels(const Settings& settings, const KeyRing& keys,
                              const std::string& owner_id, const char* doing);

inline Error revocation() {
  return {ErrorKind::denied, "the key has been revoked"};
}

}  // namespace gpud::core::server
