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
    const auto choice_at = [&](int64_t i) {
      return load_unaligned<int32_t>(indices.first + 4 * i * indices.stride) - pick_.first;
    };
    const auto exists = [&](int64_t choice) {
      return choice >= 0 && choice < task_.shape().back();
    };
    if (indices.stride == 0 && !pick_.keeps_greatest &&
        !pick_.adds) {  // the block stays evenly spaced
      if (!exists(choice_at(0))) return;
      advance(task_, places, choice_at(0));
      after_.evaluate(places, length);
      return;
    }
    count_ = 0;
    for (int64_t i = 0; i < length; ++i) {
      if (exists(choice_at(i))) chosen_[count_++] = {i, choice_at(i)};
    }
    evaluate_chosen(places);
  }

 private:
  struct Choice {
    int64_t position;  // in the block
    int64_t element;   // of the last axis
  };

  void evaluate_chosen(const Places& places) {
    Places dense;
    for (size_t slot = 0; slot < task_.operands.size(); ++slot)
      dense.at(slot) = {dense_[slot].padded, 0, 1};
    for (const Step& step : task_.after) {
      if (step.kind == Step::Kind::load || step.kind == Step::Kind::count)
        gather(step, places[step.slot]);
    }
    after_.evaluate(dense, count_);
    for (const Step& step : task_.after) {
      if (step.kind == Step::Kind::store) scatter(step, places[step.slot]);
    }
  }

  /// Calls body(the dtype's Scalar, the element's size, its bytes in the dense block, its index in
  /// the operand).
  template <class Body>
  void for_chosen(const Step& step, const Place& place, Body body) {
    const int64_t element_stride = task_.operands[step.slot].strides.back();
    std::byte* dense = dense_[step.slot].padded;
    visit_dtype(step.dtype, [&]<class S>(S) {
      constexpr std::integral_constant<int64_t, sizeof(typename S::Bits)> size;
      for (int64_t i = 0; i < count_; ++i) {
        body(
            S{}, size, dense + i * size,
            place.first + chosen_[i].position * place.stride + chosen_[i].element * element_stride);
      }
    });
  }

  void gather(const Step& step, const Place& place) {
    for_chosen(step, place, [&](auto /*scalar*/, auto size, std::byte* dense, int64_t index) {
      if (place.memory != nullptr) {
        std::memcpy(dense, place.memory + index * size, size);
      } else {
        store_unaligned(dense, static_cast<int32_t>(index));
      }
    });
  }

  void scatter(const Step& step, const Place& place) {
    for_chosen(step, place, [&]<class S>(S, auto size, const std::byte* dense, int64_t index) {
      if (pick_.adds) {
        S::store(place.memory + index * size,
                 S::load(place.memory + index * size) + S::load(dense));
      } else if (pick_.keeps_greatest) {
        raise_to(place.memory + index * size, load_unaligned<int32_t>(dense));
      } else {
        std::memcpy(place.memory + index * size, dense, size);
      }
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
  const int64_t blocks_in_item = std::get<Pick>(task.kind).adds ? grid.count() : 1;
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
