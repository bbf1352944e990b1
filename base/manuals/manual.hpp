#pragma once

#include "base/manuals/options.hpp"

namespace gpud::manuals {

/// For the start of a line, or any later place.
inline std::string in_roff(const std::string& words) {
  std::string escaped = "\\&";
  for (const char letter : words) {
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
    if (letter == ',') escaped += "\\:";  // a long list of choices may break here
  }
  return escaped;
}

inline void write_options(std::ostream& out, const CLI::App& command) {
  std::string group = "Options";
  for (const CLI::Option* option : options_of(command)) {
    if (command.get_parent() && option == command.get_help_ptr()) continue;
    if (std::exchange(group, option->get_group()) != option->get_group())
      out << (command.get_parent() ? ".PP\n" : ".SS ") << in_roff(group) << '\n';
    out << ".TP\n\\fB" << in_roff(option->get_name(false, true)) << "\\fR";
    if (option->nonpositional() && takes_value(*option))
      out << " \\fI" << in_roff(option->get_type_name()) << "\\fR";
    out << '\n' << in_roff(option->get_description());
    if (!option->get_default_str().empty())
      out << in_roff(" (default: " + option->get_default_str() + ')');
    out << '\n';
  }
}

inline void write_commands(std::ostream& out, const CLI::App& parent, const std::string& path) {
  for (const CLI::App* command : commands_of(parent)) {
    const std::string name = path + ' ' + command->get_name();
    out << ".SS " << in_roff(name) << '\n' << in_roff(command->get_description()) << '\n';
    write_options(out, *command);
    write_commands(out, *command, name);
  }
}

/// The sections OPTIONS and COMMANDS of a manual page.
inline void write_manual(std::ostream& out, const CLI::App& app) {
  out << ".SH OPTIONS\n";
  write_options(out, app);
  out << ".SH COMMANDS\n";
  write_commands(out, app, app.get_name());
}

}  // namespace gpud::manuals
