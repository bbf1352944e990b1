#include <atomic>

#include "backends/cpu/evaluator.hpp"
#include "protocol/tensor/scalar.hpp"

namespace gpud::core::cpu {
namespace {

void raise_to(std::byte* place, int32_t value) {
  const std::atomic_ref<int32_t> greatest(*reinterpret_cast<int32_t*>(place));
  int32_t known = greatest.load();
  while (known < value && !greatest.compare_exchange_weak(known, value)) {
  }
}

/// One thread's share of a Pick. It gathers what the formula loads into dense blocks, evaluates it
/// on those, and scatters the blocks that it stored to.
class Picker {
 public:
  Picker(const Launch& launch, std::span<Block> blocks, int64_t most)
      : task_(launch.task),
        pick_(std::get<Pick>(task_.kind)),
        dense_(blocks.subspan(task_.after.size())),
        after_(task_, task_.after, launch.after, blocks, most) {}

  void pick_block(Places places, int64_t length) {
    const Run indices = places[1].run(DType::i32);
    const Choices choices{indices.first, indices.stride, pick_.first, task_.shape().back()};
    if (indices.stride == 0 && !pick_.keeps_greatest && !pick_.adds) {  // it stays evenly spaced
      if (!choices.has(choices.at(0))) return;
      advance(task_, places, choices.at(0));
      after_.evaluate(places, length);
      return;
    }
    if (only_moves()) {
      visit_dtype(task_.after[0].dtype, [&]<class S>(S) {
        const Walk from = walk_of<S>(task_.after[0], places);
        const Walk to = walk_of<S>(task_.after[1], places);
        with_writer<S>([&](auto write) { move_chosen<size<S>>(from, to, choices, length, write); });
      });
      return;
    }
    count_ = 0;
    for (int64_t i = 0; i < length; ++i) {
      if (choices.has(choices.at(i))) chosen_[count_++] = {i, choices.at(i)};
    }
    evaluate_chosen(places);
  }

 private:
  struct Choice {
    int64_t position;  // in the block
    int64_t element;   // of the last axis
  };

  /// A block's indices, as elements of the last axis.
  struct Choices {
    const std::byte* indices;
    int64_t stride;
    int64_t first, count;  // of the axis

    int64_t at(int64_t i) const {
      return load_unaligned<int32_t>(indices + 4 * i * stride) - first;
    }
    bool has(int64_t element) const {
      return static_cast<uint64_t>(element) < static_cast<uint64_t>(count);
    }
  };

  /// Where an operand's elements are, with steps in bytes.
  struct Walk {
    std::byte* first;
    int64_t position_step, element_step;

    bool has_steps(int64_t by_position, int64_t by_element) const {
      return position_step == by_position && element_step == by_element;
    }

    std::byte* at(Choice choice) const {
      return first + choice.position * position_step + choice.element * element_step;
    }
  };

  /// Dense scatters and gathers have loops with constant steps. Those are shorter, so the processor
  /// has more of their cache misses under way at once.
  template <int64_t bytes, class Write>
  static void move_chosen(Walk from, Walk to, Choices choices, int64_t length, Write write) {
    const auto move = [=](Walk source, Walk target, int64_t stride) __attribute__((always_inline)) {
      const Choices own{choices.indices, stride, choices.first, choices.count};
      for (int64_t i = 0; i < length; ++i) {
        if (const int64_t element = own.at(i); own.has(element))
          write(target.at({i, element}), source.at({i, element}));
      }
    };
    if (choices.stride == 1 && from.has_steps(bytes, 0) && to.has_steps(0, bytes))
      return move({from.first, bytes, 0}, {to.first, 0, bytes}, 1);
    if (choices.stride == 1 && from.has_steps(0, bytes) && to.has_steps(bytes, 0))
      return move({from.first, 0, bytes}, {to.first, bytes, 0}, 1);
    move(from, to, choices.stride);
  }

  template <class S>
  static constexpr int64_t size = sizeof(typename S::Bits);

  template <class S>
  Walk walk_of(const Step& step, const Places& places) const {
    const Run run = places[step.slot].run(step.dtype);
    return {run.first, run.stride * size<S>, task_.operands[step.slot].strides.back() * size<S>};
  }

  bool only_moves() const {
    return task_.after.size() == 2 && task_.after[0].kind == Step::Kind::load &&
           task_.after[0].dtype == task_.after[1].dtype;
  }

  /// Calls `body` with what stores one element.
  template <class S, class Body>
  void with_writer(Body body) const {
    using Byte = std::byte;
    if (pick_.adds) {
      body([](Byte* to, const Byte* from) { S::store(to, S::load(to) + S::load(from)); });
    } else if (pick_.keeps_greatest) {
      body([](Byte* to, const Byte* from) { raise_to(to, load_unaligned<int32_t>(from)); });
    } else {
      body([](Byte* to, const Byte* from) { std::memmove(to, from, size<S>); });
    }
  }

  void evaluate_chosen(const Places& places) {
    Places dense;
    for (size_t slot = 0; slot < task_.operands.size(); ++slot)
      dense.at(slot) = {dense_[slot].padded, 0, 1};
    for (const Step& step : task_.after) {
      if (step.kind == Step::Kind::load) gather(step, places);
      if (step.kind == Step::Kind::count) count(step, places[step.slot]);
    }
    after_.evaluate(dense, count_);
    for (const Step& step : task_.after) {
      if (step.kind == Step::Kind::store) scatter(step, places);
    }
  }

  void gather(const Step& step, const Places& places) {
    visit_dtype(step.dtype, [&]<class S>(S) {
      const Walk from = walk_of<S>(step, places);
      for (int64_t i = 0; i < count_; ++i)
        std::memcpy(dense_[step.slot].padded + i * size<S>, from.at(chosen_[i]), size<S>);
    });
  }

  void count(const Step& step, const Place& place) {
    const int64_t element_step = task_.operands[step.slot].strides.back();
    for (int64_t i = 0; i < count_; ++i) {
      dense_[step.slot].ints[i] = static_cast<int>(
          place.first + chosen_[i].position * place.stride + chosen_[i].element * element_step);
    }
  }

  void scatter(const Step& step, const Places& places) {
    visit_dtype(step.dtype, [&]<class S>(S) {
      const Walk to = walk_of<S>(step, places);
      with_writer<S>([&](auto write) {
        for (int64_t i = 0; i < count_; ++i)
          write(to.at(chosen_[i]), dense_[step.slot].padded + i * size<S>);
      });
    });
  }

  const Task& task_;
  const Pick& pick_;
  std::span<Block> dense_;  // one for each operand
  Evaluator after_;
  std::array<Choice, block_length> chosen_;
  int64_t count_ = 0;
};

}  // namespace

void run_pick(const Launch& launch) {
  const Task& task = launch.task;
  const BlockGrid grid(task, launch.memory, task.shape().size() - 2);
  const int64_t blocks_in_item = std::get<Pick>(task.kind).is_in_order ? grid.count() : 1;
  launch.threads.share(
      grid.count() / blocks_in_item, grid.length(0) * launch.after.cost, [&](Items& items) {
        Picker picker(launch, scratch(task.after.size() + task.operands.size()), grid.length(0));
        while (const auto item = items.next()) {
          for (int64_t block = *item; block < *item + blocks_in_item; ++block)
            picker.pick_block(grid.places(block), grid.length(block));
        }
      });
}

}  // namespace gpud::core::cpu
