#include "terminal.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

namespace gpuctl {

std::string without_keys(std::string text) {
  constexpr std::string_view scheme = "gpud://";
  for (size_t at = 0; (at = text.find(scheme, at)) != text.npos;) {
    at += scheme.size();
    const size_t end = text.find_first_of("@ ", at);
    if (end != text.npos && text[end] == '@') text.replace(at, end - at, "KEY");
  }
  return text;
}

std::string format_type(gpud::DType dtype, const gpud::Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return gpud::name_of(dtype) + ('[' + join(extents, ", ") + ']');
}

void print_table(const Table& rows) {
  std::cout << gpud::reports::format_table(rows);
}

void print_markdown_table(const Table& rows) {
  for (const auto& row : rows) {
    for (const std::string& cell : row) {
      std::cout << "| ";
      for (const char character : printable(cell)) {
        if (std::string_view("\\`*[]<>|&~").find(character) != std::string_view::npos)
          std::cout << '\\';
        std::cout << character;
      }
      std::cout << ' ';
    }
    std::cout << "|\n";
    if (&row == rows.data())
      std::cout << "| " << join(std::vector<std::string>(row.size(), "---"), " | ") << " |\n";
  }
}

void print_json(const Json& value) {
  std::cout << gpud::reports::format_json(value) << '\n';
}

void print_error(const gpud::Error& error, bool json) {
  const std::string message = without_keys(error.what());
  std::cerr << "gpuctl: " << printable(message) << '\n';
  if (json)
    print_json({{"error", {{"kind", gpud_status_name(error.status())}, {"message", message}}}});
}

}  // namespace gpuctl
