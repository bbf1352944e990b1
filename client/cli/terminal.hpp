#pragma once

// Text for people, and JSON for programs.

#include <gpud/gpud.hpp>
#include <nlohmann/json_fwd.hpp>

namespace gpuctl {

using Json = nlohmann::ordered_json;
using Table = std::vector<std::vector<std::string>>;

/// Without control characters, so that a file name or a daemon's text cannot drive the terminal.
std::string printable(std::string text);

/// The same, but with its lines and tabs.
std::string printable_lines(const std::string& text);

std::string join(const std::vector<std::string>& parts, const std::string& separator);

/// "1.5 GiB"
std::string format_bytes(uint64_t count);

/// "1.50 ms", "312 GFLOP/s"
std::string format_quantity(double value, const std::string& unit);

/// "f32[2, 3]"
std::string format_type(gpud::DType dtype, const gpud::Shape& shape);

void print_table(const Table& rows);
void print_markdown_table(const Table& rows);
void print_json(const Json& value);

/// To standard error, and with `json` to standard output as well.
void print_error(const gpud::Error& error, bool json);

}  // namespace gpuctl
