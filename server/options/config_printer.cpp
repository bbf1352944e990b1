#include "server/options/config_printer.hpp"

#include <toml++/toml.h>

#include <filesystem>

#include "base/error.hpp"
#include "server/options/config_file.hpp"

namespace gpud::core::server {
namespace {

std::string in_toml(const std::string& words) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(words), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

std::string value_in_toml(const CLI::Option& option) {
  if (!manuals::takes_value(option))
    return option.count() > 0 && option.as<bool>() ? "true" : "false";
  const std::string type = option.get_type_name().substr(0, option.get_type_name().find(':'));
  std::vector<std::string> values = option.results();
  if (values.empty() && option.get_default_str().empty())
    return type == "LIST" ? "[\"NAME\"]" : in_toml(option.get_type_name());
  if (values.empty())
    values = CLI::detail::split(option.get_default_str(), type == "LIST" ? ',' : '\0');

  if (type == "LIST") return '[' + CLI::detail::join(values, in_toml, ", ") + ']';
  if (is_path(option)) return in_toml(std::filesystem::absolute(values.back()));
  if (type == "SECONDS") return text(std::stod(values.back()));
  return type == "MIB" || type == "KIB" || type == "COUNT" ? values.back() : in_toml(values.back());
}

}  // namespace

bool is_setting(const CLI::Option& option) {
  return !option.get_group().empty() && option.get_group() != "Options";
}

bool is_path(const CLI::Option& option) {
  return option.get_type_name() == "FILE" || option.get_type_name() == "DIR";
}

void print_config(const CLI::App& parsed) {
  std::cout
      << "# gpud reads this file once, at its start. A setting after # shows its default, or\n"
         "# in capitals what it takes.\nversion = "
      << config_format << '\n';
  std::string group;
  for (const CLI::Option* option : parsed.get_options()) {
    if (!is_setting(*option)) continue;
    if (std::exchange(group, option->get_group()) != option->get_group())
      std::cout << "\n# ---- " << group << " ----\n";
    std::cout << "\n# " << option->get_description();
    if (manuals::takes_value(*option)) std::cout << " (" << option->get_type_name() << ')';
    std::cout << (option->count() > 0 ? "\n" : "\n#") << option->get_lnames().at(0) << " = "
              << value_in_toml(*option) << '\n';
  }
  if (!std::cout.flush()) fail(ErrorKind::unavailable, "cannot write to standard output");
}

}  // namespace gpud::core::server
