#pragma once

#include <algorithm>

#include "backends/interface/device.hpp"

namespace gpud::fuzz {

/// It has a GPU's limits and computes nothing. A task that breaks its contract is an internal
/// error.
class IdleGpu final : public core::Device {
 public:
  /// Whether it has been given what only plans for a GPU have.
  bool has_seen_every_fusion() const { return saw_folds_ && saw_staging_ && saw_chaining_; }
  bool has_run_user_kernel() const { return saw_user_kernel_; }

  core::Limits limits() const override {
    return {.folds_epilogues = true,
            .has_attention = true,
            .has_window_tiles = true,
            .cores = 16,
            .has_matvec = true,
            .max_staged = 8192,
            .max_rounded = 16384,
            .max_siblings = 2,
            .max_row = 8192,
            .rates = {.flops = 1e13, .bytes = 1e12, .steps = 1e12}};
  }

  std::unique_ptr<core::Memory> allocate(uint64_t size) override {
    auto memory = std::make_unique<Sized>();
    memory->size = size;
    return memory;
  }

  void write(core::Memory& /*memory*/, uint64_t /*offset*/, core::ConstBytes /*bytes*/) override {}
  bool is_prepared(const core::Task& /*task*/) override { return true; }
  void pace() override {}

  /// Any source is a kernel of (float* y, const void* x, int n).
  std::shared_ptr<core::UserCompilation> user_compilation(const core::SourceFile& /*file*/,
                                                          const std::string& /*entry*/) override {
    return std::make_shared<Compiled>();
  }

  void run(const core::Task& task, std::span<core::Memory* const> memory) override {
    require(task.siblings.size() <= limits().max_siblings, "has too many siblings");
    for (const core::Task* member : members_of(task)) {
      require(member->stored_operands() <= memory.size(), "lacks memory");
      check(*member, memory);
      memory = memory.subspan(member->stored_operands());
      note(*member);
    }
  }

 private:
  struct Sized : core::Memory {
    uint64_t size = 0;
  };

  struct Compiled : core::UserCompilation {
    void run(const Rehearse& /*rehearse*/) override {}
    bool is_done() const override { return true; }
    double seconds() const override { return 0; }

    std::shared_ptr<const core::UserCode> code() const override {
      using enum core::KernelParameter::Kind;
      auto made = std::make_shared<core::UserCode>();
      made->signature = {
          .parameters = {{written, core::DType::f32}, {read}, {scalar, core::DType::i32}},
          .max_group = {256, 256, 64},
          .max_groups = {65535, 65535, 65535},
          .max_group_size = 256};
      return made;
    }
  };

  static void require(bool holds, std::string_view otherwise) {
    if (!holds) core::fail(core::ErrorKind::internal, "a task ", otherwise);
  }

  static void check(const core::Task& task, std::span<core::Memory* const> memory) {
    require(task.operands.size() <= core::max_task_operands, "has too many operands");
    require(task.constants.size() <= core::max_task_constants, "has too many constants");
    for (size_t i = 0; i < task.stored_operands(); ++i) {
      const core::View& view = task.operands[i];
      const size_t own_extents =
          std::holds_alternative<core::Window>(task.kind) ? core::Window::summed_axes
          : std::holds_alternative<core::Attention>(task.kind) || results_per_chunk(task) > 0 ? 1
                                                                                              : 0;
      const bool is_shaped =
          std::holds_alternative<core::UserKernel>(task.kind)
              ? is_contiguous(view) && view.offset % core::binding_alignment == 0
              : view.shape.without_last(own_extents) == task.shape().without_last(own_extents);
      require(!view.empty() && is_shaped, "has an operand of the wrong shape");
      const core::ByteRange bytes = footprint(view);
      require(bytes.begin < bytes.end && bytes.end <= static_cast<Sized*>(memory[i])->size,
              "reaches outside its memory");
    }
  }

  void note(const core::Task& task) {
    const auto is_fold = [](const core::Step& step) { return step.op == core::Op::sum; };
    saw_folds_ |= std::ranges::any_of(task.after, is_fold);
    saw_staging_ |= std::holds_alternative<core::Matvec>(task.kind) && !task.before.empty();
    saw_chaining_ |= task.is_chained;
    saw_user_kernel_ |= std::holds_alternative<core::UserKernel>(task.kind);
  }

  void download(core::Memory& /*memory*/, uint64_t /*offset*/, core::MutableBytes bytes) override {
    std::fill_n(bytes.data, bytes.size, std::byte{});
  }

  void drain() override {}

  bool saw_folds_ = false;
  bool saw_staging_ = false;
  bool saw_chaining_ = false;
  bool saw_user_kernel_ = false;
};

}  // namespace gpud::fuzz
