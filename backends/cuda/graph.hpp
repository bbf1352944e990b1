#pragma once

#include <functional>

#include "backends/cuda/api.hpp"

namespace gpud::core::cuda {

using ExecutableGraph = Owned<CUgraphExec, cuGraphExecDestroy>;

/// What `queue_work` puts on the stream, which does not run. It must not wait for the stream.
ExecutableGraph capture(CUstream stream, const std::function<void()>& queue_work);

}  // namespace gpud::core::cuda
