#pragma once

#include "server/keys/key_files.hpp"

namespace gpud::core::server {

/// Who a client has proved to be. Both are empty for one with no key.
struct Identity {
  std::string key_id;
  std::string name;

  /// "key pi", or "no key".
  std::string to_string() const { return key_id.empty() ? "no key" : "key " + name; }
};

/// The keys that hold now. Each of the daemon's processes follows the files by itself.
class KeyRing {
 public:
  /// A source that cannot be used admits nobody until it is mended, and revokes nothing.
  explicit KeyRing(const Settings& settings);

  /// Reads the files that have changed.
  void refresh();

  /// Null if there is none. It lives until the next refresh.
  const Grant* find(const std::string& key_id) const { return find(key_id, false); }

  bool is_revoked(const Identity& client) const {
    return !client.key_id.empty() && !find(client.key_id, true);
  }
  bool is_empty() const;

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
};

inline Error revocation() {
  return {ErrorKind::denied, "the key has been revoked"};
}

}  // namespace gpud::core::server
