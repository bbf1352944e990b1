#pragma once

// The JSON of `status`, which `top` has too.

#include "terminal.hpp"

namespace gpuctl {

Json empty_status();
void add_usage(Json& all, const std::string& server, const gpud::UsageList& usage);

}  // namespace gpuctl
