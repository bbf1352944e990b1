#pragma once

#include <CLI/CLI.hpp>

namespace gpud::manuals {

/// Those that --help shows, with the ones in option groups, which CLI11 keeps as unnamed commands.
inline std::vector<const CLI::Option*> options_of(const CLI::App& command) {
  auto options =
      command.get_options([](const CLI::Option* one) { return !one->get_group().empty(); });
  for (const CLI::App* group :
       command.get_subcommands([](const CLI::App* one) { return one->get_name().empty(); })) {
    for (const CLI::Option* option : options_of(*group)) {
      if (option != group->get_help_ptr()) options.push_back(option);
    }
  }
  return options;
}

inline std::vector<const CLI::App*> commands_of(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* one) { return !one->get_name().empty(); });
}

inline bool takes_value(const CLI::Option& option) {
  return option.get_expected_max() > 0;
}

}  // namespace gpud::manuals
