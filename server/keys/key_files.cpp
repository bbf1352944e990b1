#include "server/keys/key_files.hpp"

#include <nlohmann/json.hpp>

#include <regex>

#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

constexpr int keys_format = 1;

Grant grant_of(const std::string& name, const std::string& key, bool allows_kernels) {
  check_key_name(name);
  return {name, Key(key), allows_kernels};
}

std::vector<Grant> grants_in(const nlohmann::json& stored) {
  std::vector<Grant> grants;
  for (const auto& [name, entry] : stored.at("keys").get_ref<const nlohmann::json::object_t&>()) {
    grants.push_back(grant_of(name, entry.at("key"), entry.value("kernels", false)));
  }
  return grants;
}

Grant parse_grant(std::string entry, size_t position) {
  constexpr std::string_view right = ":kernels";
  const bool allows_kernels = entry.ends_with(right);
  if (allows_kernels) entry.resize(entry.size() - right.size());
  const size_t colon = entry.find(':');
  return grant_of(colon == std::string::npos ? text("key", position) : entry.substr(0, colon),
                  entry.substr(colon + 1), allows_kernels);
}

std::vector<Grant> parse_grants(std::string listed, const std::string& source) {
  std::ranges::replace(listed, ',', ' ');
  std::vector<Grant> grants;
  std::istringstream lines(std::regex_replace(listed, std::regex("\r\n?"), "\n"));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::istringstream entries(line.substr(0, line.find('#')));
    try {
      for (std::string entry; entries >> entry;) {
        if (!entry.starts_with("version=")) {
          grants.push_back(parse_grant(entry, grants.size() + 1));
        } else if (entry != text("version=", keys_format)) {
          fail(ErrorKind::invalid, "this gpud reads only version=", keys_format);
        }
      }
    } catch (const Error& error) {
      fail(error.kind(), source, ':', number, ": ", error.what(),
           ". An entry is KEY, NAME:KEY or NAME:KEY:kernels");
    }
  }
  return grants;
}

}  // namespace

void check_key_name(const std::string& name) {
  const auto is_plain = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '-' || character == '_' || character == '.';
  };
  // Shorter than any key, so that one in a name's place is not shown as a name.
  if (name.empty() || name.size() > 31 || !std::ranges::all_of(name, is_plain)) {
    fail(ErrorKind::invalid, "a key's name is 1 to 31 letters, digits, dots, - and _");
  }
}

std::filesystem::path stored_keys_path(const Settings& settings) {
  return std::filesystem::path(settings.state_dir) / "keys.json";
}

nlohmann::json read_stored_keys(const Settings& settings) {
  const std::filesystem::path path = stored_keys_path(settings);
  std::error_code unreachable;
  if (!std::filesystem::exists(path, unreachable))
    return {{"version", keys_format}, {"keys", nlohmann::json::object()}};
  const std::string contents = read_small_file(path);
  try {
    auto stored = nlohmann::json::parse(contents);
    if (stored.at("version") != keys_format)
      fail(ErrorKind::invalid, "this gpud reads only version ", keys_format);
    grants_in(stored);
    return stored;
  } catch (const Error& error) {
    fail(error.kind(), path.string(), ": ", error.what());
  } catch (const nlohmann::json::exception&) {  // its message would quote the file
    fail(ErrorKind::invalid, path.string(),
         " is damaged; mend it, or delete it and add the keys again");
  }
}

std::vector<KeySource> key_sources(const Settings& settings) {
  const std::filesystem::path stored = stored_keys_path(settings);
  std::vector<KeySource> sources{
      {stored, stored, [&settings] { return grants_in(read_stored_keys(settings)); }}};
  if (const std::string& file = settings.key_file; !file.empty()) {
    sources.push_back({file, file, [file] { return parse_grants(read_small_file(file), file); }});
  }
  if (const char* listed = std::getenv("GPUD_KEYS")) {
    sources.push_back({"$GPUD_KEYS", {}, [all = std::string(listed)] {
                         return parse_grants(all, "$GPUD_KEYS");
                       }});
  }
  return sources;
}

}  // namespace gpud::core::server
