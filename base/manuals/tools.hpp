#pragma once

// Manual pages and shell completion come from a program's own options, so that they cannot drift.

#include "base/manuals/completion.hpp"
#include "base/manuals/manual.hpp"

namespace gpud::manuals {

/// Prints the answer if the first argument is --manual or --complete. Those are for the files that
/// gpud installs, and not a promise.
inline bool answer_tools(const CLI::App& app, const std::vector<std::string>& arguments,
                         const Choices& choices = {}) {
  if (arguments.size() == 2 && arguments[1] == "--manual") {
    write_manual(std::cout, app);
    return true;
  }
  if (arguments.size() < 3 || arguments[1] != "--complete") return false;
  for (const std::string& word : complete(app, {arguments.begin() + 2, arguments.end()}, choices))
    std::cout << word << '\n';
  return true;
}

}  // namespace gpud::manuals
