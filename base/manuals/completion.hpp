#pragma once

#include <map>

#include "base/manuals/options.hpp"

namespace gpud::manuals {

/// The values of options, by name, that are too many for --help to list.
using Choices = std::map<std::string, std::vector<std::string>>;

/// CLI11 tells an option's choices only in its type's name, as "TEXT:{a,b}".
inline std::vector<std::string> values_of(const CLI::Option& option, const Choices& choices) {
  if (choices.contains(option.get_name())) return choices.at(option.get_name());
  const std::string type = option.get_type_name();
  const size_t start = type.find('{') + 1;
  if (start == 0) return {};
  return CLI::detail::split(type.substr(start, type.find('}') - start), ',');
}

/// What the last of `words` may become. With nothing, shells offer files.
inline std::vector<std::string> complete(const CLI::App& app, const std::vector<std::string>& words,
                                         const Choices& choices) {
  const CLI::App* command = &app;
  std::vector<const CLI::Option*> options = options_of(app);
  const CLI::Option* awaits_value = nullptr;
  size_t operands = 0;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "=" || std::exchange(awaits_value, nullptr)) continue;  // Bash splits at the sign
    const std::vector<const CLI::App*> commands = commands_of(*command);
    const auto named = std::ranges::find(commands, word, &CLI::App::get_name);
    if (named != commands.end()) {
      command = *named;
      std::ranges::copy(options_of(*command), std::back_inserter(options));
    } else if (!word.starts_with('-')) {
      ++operands;
    } else {
      for (const CLI::Option* option : options) {
        if (option->check_name(word) && takes_value(*option)) awaits_value = option;
      }
    }
  }

  const std::string begun = words.back() == "=" ? "" : words.back();
  std::vector<std::string> all;
  if (awaits_value) {
    all = values_of(*awaits_value, choices);
  } else if (begun.starts_with('-')) {
    for (const CLI::Option* option : options) all.push_back(option->get_name());
  } else {
    for (const CLI::App* next : commands_of(*command)) all.push_back(next->get_name());
    const auto first = std::ranges::find_if(options, &CLI::Option::get_positional);
    if (first != options.end() && (operands == 0 || (*first)->get_expected_max() > 1))
      all = values_of(**first, choices);
  }
  std::erase_if(all, [&](const std::string& word) { return !word.starts_with(begun); });
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace gpud::manuals
