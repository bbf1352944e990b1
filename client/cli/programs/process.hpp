#pragma once

#include "programs/offloading.hpp"

namespace gpuctl {

/// With the cause in errno.
[[noreturn]] void fail_to(const std::string& action);

/// What reports call the program.
std::string name_of(const std::vector<std::string>& command);

/// Replaces this process. If it cannot, it says why on standard error, and gives a shell's status.
int become(const std::vector<std::string>& command, const Variables& variables);

struct Ending {
  int status = 0;  // as a shell gives it
  bool was_interrupted = false;
  bool ran_out_of_time = false;
};

struct Streams {
  /// Files for its output and its errors. With these it is apart from the terminal, and its input
  /// is empty, unless ours is a file: then it gets that from its start. Its children end with it.
  std::string output, errors;

  bool prints_to_errors = false;  // without those: our standard output is kept for ourselves
};

/// Runs it to its end, or if `seconds` is more than 0 for at most so long. A signal that would end
/// this process goes to it instead.
Ending run_to_end(const std::vector<std::string>& command, const Variables& variables,
                  const Streams& streams, double seconds);

}  // namespace gpuctl
