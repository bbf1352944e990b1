#include "backends/cuda/graph.hpp"

namespace gpud::core::cuda {

ExecutableGraph capture(CUstream stream, const std::function<void()>& queue_work) {
  const char* doing = "recording a graph";
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), doing);
  std::exception_ptr failure;
  try {
    queue_work();
  } catch (const std::exception&) {
    failure = std::current_exception();  // the stream must leave capture first
  }
  CUgraph handle = nullptr;
  const CUresult status = cuStreamEndCapture(stream, &handle);
  const Owned<CUgraph, cuGraphDestroy> graph(handle);
  if (failure) std::rethrow_exception(failure);
  check(status, doing);

  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, handle, 0), doing);
  return ExecutableGraph(executable);
}

}  // namespace gpud::core::cuda
