#include "server/options/config_file.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "server/state/state_files.hpp"

namespace gpud::core::server {
namespace {

void add_value(ConfigEntry& entry, const toml::node& node) {
  if (const auto* words = node.as_string(); words && !words->get().empty()) {
    entry.values.push_back(words->get());
  } else if (node.is_integer()) {
    entry.values.push_back(text(node.as_integer()->get()));
  } else if (node.is_floating_point()) {
    entry.values.push_back(text(node.as_floating_point()->get()));
  } else {
    fail(ErrorKind::invalid, entry.place, ": '", entry.name,
         "' must be true, false, a number, text that is not empty, or a list; the file has no "
         "tables");
  }
}

toml::table parse_config(const std::string& path) {
  try {
    return toml::parse(read_small_file(path));
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::invalid, path, ':', error.source().begin.line, ": ", error.description());
  }
}

}  // namespace

std::vector<ConfigEntry> read_config_file(const std::string& path) {
  const toml::table table = parse_config(path);
  if (table.contains("version") && table["version"].value_exact<int64_t>() != config_format) {
    fail(ErrorKind::invalid, path, ": this gpud reads only version = ", config_format,
         ", written as a whole number with no quotes");
  }
  std::vector<ConfigEntry> entries;
  std::set<std::string> names;
  for (const auto& [key, node] : table) {
    if (key == "version") continue;
    ConfigEntry& entry =
        entries.emplace_back(ConfigEntry{text(path, ':', key.source().begin.line),
                                         std::string(key.str()), node.value_exact<bool>()});
    std::ranges::replace(entry.name, '_', '-');
    if (!names.insert(entry.name).second)
      fail(ErrorKind::invalid, entry.place, ": '", entry.name, "' is set twice");
    if (const toml::array* list = node.as_array(); list && !list->empty()) {
      for (const toml::node& item : *list) add_value(entry, item);
    } else if (!entry.flag) {
      add_value(entry, node);
    }
  }
  return entries;
}

}  // namespace gpud::core::server
