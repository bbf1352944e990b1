#pragma once

// A user's program, run so that its caller cannot tell that gpuctl stands between them.

#include <map>
#include <string>
#include <vector>

namespace gpuctl {

struct Ending {
  int status = 0;  // for a signal, 128 plus its number, as shells have it
  int signal = 0;
  bool has_started = true;
};

/// Runs it with these variables added, and passes on the signals that other processes send. If it
/// cannot be started, says why.
Ending run_program(const std::vector<std::string>& command,
                   const std::map<std::string, std::string>& variables);

/// Dies of the same signal, or else gives the status to exit with.
int end_like(const Ending& ending);

}  // namespace gpuctl
