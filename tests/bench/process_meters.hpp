#pragma once

// What Linux says that a process uses.

#include <sys/types.h>

#include <functional>
#include <vector>

namespace gpud::test {

/// Of all its threads so far.
double processor_seconds(pid_t process);

/// The most bytes that each process has resident during `work`, beyond what it had before.
std::vector<double> growth_during(const std::vector<pid_t>& processes,
                                  const std::function<void()>& work);

}  // namespace gpud::test
