#pragma once

// The fields of each command, in the order of their words; "Commands" in gpud.capnp is the
// specification. The writer and the reader both follow these functions.

#include "protocol/wire/messages.hpp"

namespace gpud::core {

/// The alternatives of a tensor. The numbers are in the order of Number's.
enum class TensorForm : uint8_t { view, boolean, integer, real };

/// A list, and the most items that a reader takes.
template <class Item>
struct LimitedList {
  std::vector<Item>& items;
  size_t limit;
  const char* what;
};

template <class Item>
LimitedList<Item> limited(std::vector<Item>& items, size_t limit, const char* what) {
  return {items, limit, what};
}

/// Calls `visit` once, with all the fields of `of`.
template <class T, class Visit>
void visit_fields(T& of, Visit& visit) {
  using std::is_same_v;
  if constexpr (is_same_v<T, Allocate>) {
    visit(of.buffer, of.size);
  } else if constexpr (is_same_v<T, Release>) {
    visit(of.buffer);
  } else if constexpr (is_same_v<T, Write>) {
    visit(of.buffer, of.offset, of.size);
  } else if constexpr (is_same_v<T, WriteCompressed>) {
    visit(of.write, of.compressed_size);
  } else if constexpr (is_same_v<T, Apply> || is_same_v<T, ApplyStatement>) {
    visit(of.op, limited(of.inputs, max_op_inputs, "inputs for one op"), of.output,
          limited(of.attributes.items, max_op_attributes, "attributes for one op"));
  } else if constexpr (is_same_v<T, Read>) {
    visit(of.ticket, of.buffer, of.offset, of.size);
  } else if constexpr (is_same_v<T, Sync> || is_same_v<T, TakeProfile>) {
    visit(of.ticket);
  } else if constexpr (is_same_v<T, Define>) {
    visit(of.program, limited(of.statements, max_statements_per_command, "statements"));
  } else if constexpr (is_same_v<T, Replay>) {
    visit(of.program, limited(of.arguments, max_program_arguments, "arguments"));
  } else if constexpr (is_same_v<T, Forget>) {
    visit(of.program);
  } else if constexpr (is_same_v<T, SetFusion> || is_same_v<T, SetTiming>) {
    visit(of.enabled);
  } else if constexpr (is_same_v<T, SetProfiling>) {
    visit(of.detail);
  } else if constexpr (is_same_v<T, Count>) {
    visit(of.ticket, of.counter);
  } else if constexpr (is_same_v<T, Verify>) {
    visit(of.ticket, of.op, of.dtype);
  } else if constexpr (is_same_v<T, Load>) {
    visit(of.ticket, of.weight);
  } else if constexpr (is_same_v<T, Store>) {
    visit(of.weight);
  } else if constexpr (is_same_v<T, Reserve>) {
    visit(of.ticket, of.replay, of.runs);
  } else if constexpr (is_same_v<T, DefineKernel>) {
    visit(of.ticket, of.kernel, of.size, of.name_size, of.entry_size);
  } else if constexpr (is_same_v<T, RunKernel> || is_same_v<T, RunKernelStatement>) {
    KernelSetup& setup = of.setup;
    visit(setup.kernel, setup.group[0], setup.group[1], setup.group[2], setup.local_bytes,
          limited(of.inputs, max_kernel_inputs, "inputs for one kernel"));
  } else if constexpr (is_same_v<T, ForgetKernel>) {
    visit(of.kernel);
  } else if constexpr (is_same_v<T, Attribute>) {
    visit(of.key, of.values, of.real);
  } else if constexpr (is_same_v<T, Weight>) {
    visit(of.buffer, of.offset, of.size, of.hash.low, of.hash.high);
  } else if constexpr (is_same_v<T, ViewStatement>) {
    visit(of.source, of.change.kind, of.change.values,
          limited(of.open_sizes, max_rank, "open sizes for one view"));
  } else if constexpr (is_same_v<T, OpenSize>) {
    visit(of.place, of.scalar);
  } else {
    static_assert(is_same_v<T, ArgumentStatement>, "a command needs its fields listed here");
    (void)of;
    visit();
  }
}

}  // namespace gpud::core
