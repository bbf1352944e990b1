#pragma once

// What a driver's compiler is given, and gives back. Compile and Build in gpud.capnp explain the
// fields.

#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace gpud::core {

constexpr size_t max_source_size = 512 * kibibyte;
constexpr size_t max_file_name_size = 4 * kibibyte;
constexpr size_t max_builds_size = 16 * mebibyte;

struct SourceFile {
  std::string name;
  std::string source;
};

inline void check_source_file(const SourceFile& file) {
  if (file.name.size() > max_file_name_size) {
    fail(ErrorKind::invalid, "a file's name is at most ", max_file_name_size, " bytes");
  }
  if (file.source.size() > max_source_size) {
    fail(ErrorKind::invalid, file.name, " is longer than the limit of ", max_source_size, " bytes");
  }
  if (file.source.find('\0') != std::string::npos) {
    fail(ErrorKind::invalid, file.name, " holds a NUL byte; save it as UTF-8 text");
  }
}

inline void check_entry_name(const std::string& entry) {
  constexpr size_t max_size = 256;
  if (entry.size() > max_size)
    fail(ErrorKind::invalid, "a kernel's name is at most ", max_size, " bytes");
}

struct Build {
  bool succeeded = false;
  std::string format;
  uint32_t registers = 0;
  std::string source;
  std::string log;
  std::string code;
  bool continues = false;

  size_t size() const { return source.size() + log.size() + code.size(); }
};

}  // namespace gpud::core
