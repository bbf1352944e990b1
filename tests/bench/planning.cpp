// Times the planning of graphs of 10,000 and 100,000 calls, with no device. The time for each call
// should be about the same at both sizes.

#include <chrono>
#include <iomanip>
#include <iostream>
#include <map>

#include "support/graph_sketch.hpp"

namespace gpud::test {
namespace {

using namespace core;
using namespace core::server;

/// Each adds a few calls. `step` counts from 0, and `rows` is an argument's extent.
using Pattern = std::function<void(GraphSketch&, Operand& x, Term rows, int64_t step)>;

constexpr int64_t width = 64;
constexpr int64_t cache_rows = 1 << 20;

void add_to_chain(GraphSketch& sketch, Operand& x, Term /*rows*/, int64_t step) {
  x = sketch.call(Op::add, {x, Literal::of(step)});
}

void copy_again(GraphSketch& sketch, Operand& x, Term /*rows*/, int64_t /*step*/) {
  x = sketch.call(Op::copy, {x});
}

void write_row_of_cache(GraphSketch& sketch, Operand& x, Term rows, int64_t step) {
  const Operand cache{1, contiguous_view<Term>(DType::f32, {cache_rows, width})};
  const Operand next = cache.part(0, step * 4, rows);
  sketch.call(Op::multiply, {x, x}, next);
  x = sketch.call(Op::subtract, {next, x});
}

void add_layer(GraphSketch& sketch, Operand& x, Term /*rows*/, int64_t step) {
  const auto weights = [&](int64_t which) {
    const Operand all{2, contiguous_view<Term>(DType::f32, {cache_rows * 16, width})};
    return all.part(0, (step * 3 + which) * width, width).turned();
  };
  const Operand normed = sketch.call(Op::rms_norm, {x});
  const Operand gate = sketch.call(Op::silu, {sketch.call(Op::matmul, {normed, weights(0)})});
  const Operand up = sketch.call(Op::matmul, {normed, weights(1)});
  const Operand down = sketch.call(Op::matmul, {sketch.call(Op::multiply, {gate, up}), weights(2)});
  x = sketch.call(Op::add, {x, down});
}

double microseconds_a_call(const Pattern& pattern, size_t calls) {
  const auto start = std::chrono::steady_clock::now();
  GraphSketch sketch({1});
  const Term rows = sketch.graph.worksheet->read();
  const Operand input = sketch.given({rows, width});
  Operand x = input;
  for (int64_t step = 0; sketch.graph.calls.size() < calls; ++step) pattern(sketch, x, rows, step);
  sketch.call(Op::copy, {x}, input);
  if (sketch.planned().launches.empty()) throw std::runtime_error("nothing was planned");
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(calls);
}

double least_of_three(const Pattern& pattern, size_t calls) {
  return std::min({microseconds_a_call(pattern, calls), microseconds_a_call(pattern, calls),
                   microseconds_a_call(pattern, calls)});
}

}  // namespace
}  // namespace gpud::test

int main() {
  using namespace gpud::test;
  try {
    std::cout << std::fixed << std::setprecision(2);
    for (const auto& [name, pattern] :
         std::map<std::string, Pattern>{{"a chain", add_to_chain},
                                        {"copies", copy_again},
                                        {"writes to a cache", write_row_of_cache},
                                        {"layers", add_layer}}) {
      const double small = least_of_three(pattern, 10000);
      const double large = least_of_three(pattern, 100000);
      std::cout << name << ": " << small << " and " << large << " microseconds a call, "
                << large / small << " times\n";
    }
  } catch (const std::exception& exception) {
    std::cerr << "gpud_bench_planning: " << exception.what() << '\n';
    return 1;
  }
}
