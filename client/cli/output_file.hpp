#pragma once

#include <cstdio>
#include <memory>
#include <string>

namespace gpuctl {

/// A file that appears whole or not at all, even if the program is interrupted. A pipe or a device
/// is written directly. Only one may exist at a time.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(const void* data, size_t size);
  void commit();

  bool is_standard_output() const { return is_standard_output_; }

 private:
  void open_draft(unsigned mode);
  void check(bool succeeded) const;

  std::string path_;
  std::string target_;  // the path with links resolved, if there is a draft
  bool is_standard_output_ = false;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

/// Throws what saving to the path would, unless it is empty.
void require_writable(const std::string& path);

/// True if that is standard output.
bool save(const std::string& path, const std::string& contents);

}  // namespace gpuctl
