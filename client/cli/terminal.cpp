#include "terminal.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace gpuctl {

namespace {

std::string without_controls(std::string text, std::string_view kept) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too.
    if (byte == 0xc2 && (static_cast<unsigned char>(text[i + 1]) & 0xe0) == 0x80)
      text[i] = text[i + 1] = ' ';
    if ((byte < ' ' || byte == 0x7f) && kept.find(text[i]) == kept.npos) text[i] = ' ';
  }
  return text;
}

/// An address in the wrong place of a command line is repeated in the error.
std::string without_keys(std::string text) {
  constexpr std::string_view scheme = "gpud://";
  for (size_t at = 0; (at = text.find(scheme, at)) != text.npos;) {
    at += scheme.size();
    const size_t end = text.find_first_of("@ ", at);
    if (end != text.npos && text[end] == '@') text.replace(at, end - at, "KEY");
  }
  return text;
}

}  // namespace

std::string printable(std::string text) {
  return without_controls(std::move(text), "");
}

std::string printable_lines(const std::string& text) {
  return without_controls(text, "\n\t") + (text.empty() || text.back() == '\n' ? "" : "\n");
}

std::string join(const std::vector<std::string>& parts, const std::string& separator) {
  std::string joined;
  for (const std::string& part : parts) joined += (&part == parts.data() ? "" : separator) + part;
  return joined;
}

std::string format_bytes(uint64_t count) {
  constexpr std::array<const char*, 5> units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(count);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  std::ostringstream out;
  out << std::fixed << std::setprecision(unit == 0 ? 0 : 1) << amount << ' ' << units[unit];
  return out.str();
}

std::string format_quantity(double value, const std::string& unit) {
  constexpr std::array<const char*, 9> prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (value *= 1e9; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  std::ostringstream out;
  out << std::setprecision(3) << value << ' ' << prefixes[value == 0 ? 3 : prefix] << unit;
  return out.str();
}

std::string format_type(gpud::DType dtype, const gpud::Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return gpud::name_of(dtype) + ('[' + join(extents, ", ") + ']');
}

void print_table(const Table& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = i + 1 < row.size() ? widths[i] - row[i].size() + 2 : 0;
      std::cout << printable(row[i]) << std::string(padding, ' ');
    }
    std::cout << '\n';
  }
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
  std::cout << value.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void print_error(const gpud::Error& error, bool json) {
  const std::string message = without_keys(error.what());
  std::cerr << "gpuctl: " << printable(message) << '\n';
  if (json)
    print_json({{"error", {{"kind", gpud_status_name(error.status())}, {"message", message}}}});
}

}  // namespace gpuctl
