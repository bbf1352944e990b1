#include "backends/cpu/launch.hpp"

#include <algorithm>

#include "backends/cpu/mapped_memory.hpp"
#include "base/overloaded.hpp"

namespace gpud::core::cpu {
namespace {

/// Blocks run along the last axis but `fixed`. If that is short, as a pixel's channels are, each
/// block costs more than its elements, so the longest axis takes its place.
void run_with_long_lines(void (*run)(const Launch&), const Launch& launch, size_t fixed) {
  const Dims& shape = launch.task.shape();
  const size_t line = shape.size() - 1 - fixed;
  const size_t longest = std::max_element(shape.begin(), shape.end() - fixed) - shape.begin();
  if (shape[line] >= std::min(short_line, shape[longest])) {
    run(launch);
    return;
  }
  thread_local Task turned;
  turned = launch.task;
  for (View& view : turned.operands) {
    std::swap(view.shape[line], view.shape[longest]);
    std::swap(view.strides[line], view.strides[longest]);
  }
  run({turned, launch.memory, launch.before, launch.after, launch.threads});
}

/// What a launch needs besides its task.
class Preparation {
 public:
  void compile(const Task& task) {
    before_.compile(task.before);
    after_.compile(task.after);
  }

  void bind(std::span<Memory* const> memory) {
    starts_.clear();
    for (Memory* operand : memory) starts_.push_back(MappedMemory::start_of(*operand));
  }

  void run(const Task& task, ThreadPool& threads) const {
    const Launch launch{task, starts_, before_, after_, threads};
    std::visit(
        Overloaded{
            [&](const Map&) { run_with_long_lines(run_map, launch, 0); },
            [&](const Reduce&) { run_reduce(launch); }, [&](const Scan&) { run_scan(launch); },
            [&](const Rank&) { run_rank(launch); },
            [&](const Pick&) { run_with_long_lines(run_pick, launch, 1); },
            [&](const Matmul&) { is_thin(task) ? run_thin_matmul(launch) : run_matmul(launch); },
            [&](const Window&) {
              suits_lanes(task) ? run_window_in_lanes(launch) : run_window(launch);
            },
            [&](const Decode&) { run_decode(launch); },
            [&](const BlockProduct&) { run_block_product(launch); },
            [](const auto&) { fail(ErrorKind::internal, "the CPU's limits rule out this task"); }},
        task.kind);
  }

 private:
  Routine before_, after_;
  std::vector<std::byte*> starts_;
};

class Recording final : public Sequence {
 public:
  Recording(std::span<const BoundTask> tasks, ThreadPool& threads)
      : launches_(tasks.size()), threads_(threads) {
    for (size_t index = 0; index < tasks.size(); ++index) {
      launches_[index].preparation.compile(tasks[index].task);
      rebind(index, tasks[index]);
    }
  }

  bool rebind(size_t index, const BoundTask& bound) override {
    launches_.at(index).task = bound.task;
    launches_[index].preparation.bind(bound.memory);
    return true;
  }

  void run() override {
    for (const auto& [task, preparation] : launches_) preparation.run(task, threads_);
  }

 private:
  struct Recorded {
    Task task;
    Preparation preparation;
  };

  std::vector<Recorded> launches_;
  ThreadPool& threads_;
};

}  // namespace

void run_task(const Task& task, std::span<Memory* const> memory, ThreadPool& threads) {
  thread_local Preparation preparation;
  preparation.compile(task);
  preparation.bind(memory);
  preparation.run(task, threads);
}

std::unique_ptr<Sequence> record_tasks(std::span<const BoundTask> tasks, ThreadPool& threads) {
  return std::make_unique<Recording>(tasks, threads);
}

}  // namespace gpud::core::cpu
