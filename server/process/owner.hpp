#pragma once

#include <unistd.h>

#include <string>

namespace gpud::core::server {

/// Whose a client is. By default it is a local client whose user cannot be learned.
struct Owner {
  static Owner of_key(const std::string& key_id, const std::string& key_name) {
    return {key_id, "key " + key_name, key_name};
  }

  static Owner of_user(uid_t user) {
    const std::string number = std::to_string(user);
    return {"user" + number, "user " + number, "", user == 0 || user == geteuid()};
  }

  /// For a client on another machine, which --insecure has let in with no key.
  static Owner of_address(const std::string& host) { return {"host" + host, "host " + host}; }

  /// Whether the id is a user's or an address's.
  static bool is_keyless(const std::string& id) {
    return id.starts_with("user") || id.starts_with("host");
  }

  /// Limits, shares of the weight cache and resuming go by this. Owners that have proved nothing
  /// are one group, or a client could pass its limits by hiding its user or changing its address.
  static std::string group_of(const std::string& id) { return id.starts_with("host") ? "" : id; }
  std::string group() const { return group_of(id); }

  bool has_key() const { return !key_name.empty(); }

  /// Cached weights, and the sessions that status lists, go by this. It is empty for a client that
  /// shares nothing, and a key's is the key's id. It is part of file names, and has no dash.
  std::string id;

  std::string name = "unknown user";  // for people
  std::string key_name;
  bool is_operator = false;  // it is the daemon's own user or root, and sees everyone's sessions
};

}  // namespace gpud::core::server
