#include "compare/plain.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

namespace gpuctl {
namespace {

using Row = std::span<float>;
using RowLoop = void (*)(Row a, Row b, Row out);

constexpr double time_per_job = 0.05;

/// Of each array. It is past most caches, and within a small board's memory.
constexpr int64_t most_elements = 1 << 23;

template <auto function>
void each_element(Row a, Row b, Row out) {
  std::transform(a.begin(), a.end(), b.begin(), out.begin(), function);
}

float total_of(Row row) {
  return std::accumulate(row.begin(), row.end(), 0.0F);
}

void softmax_row(Row a, Row /*b*/, Row out) {
  const float largest = std::ranges::max(a);
  std::ranges::transform(a, out.begin(), [&](float x) { return std::exp(x - largest); });
  const float total = total_of(out);
  for (float& x : out) x /= total;
}

void matmul_row(Row a, Row b, Row out) {
  std::ranges::fill(out, 0);
  const size_t rows_held = b.size() / out.size();
  for (size_t k = 0; k < a.size(); ++k) {
    const float* row = &b[k % rows_held * out.size()];
    const float factor = a[k];
    for (size_t j = 0; j < out.size(); ++j) out[j] += factor * row[j];
  }
}

RowLoop loop_for(const std::string& op) {
  const std::map<std::string, RowLoop> loops{
      {"matmul", matmul_row},
      {"softmax", softmax_row},
      {"sum", [](Row a, Row /*b*/, Row out) { out[0] = total_of(a); }},
      {"add", each_element<std::plus<float>{}>},
      {"subtract", each_element<std::minus<float>{}>},
      {"multiply", each_element<std::multiplies<float>{}>},
      {"divide", each_element<std::divides<float>{}>}};
  return loops.contains(op) ? loops.at(op) : nullptr;
}

}  // namespace

LocalTime time_plain_loops(const Job& job) {
  const RowLoop loop = loop_for(job.op);
  const bool is_matmul = job.op == "matmul";
  const int64_t length =
      job.shape.size() == 1 ? std::min<int64_t>(job.shape[0], 1024) : job.shape.back();
  const int64_t width = is_matmul ? job.extent('n') : length;
  if (loop == nullptr || std::max(length, width) > most_elements) return {};
  const int64_t rows = job.shape.size() == 1 ? (job.shape[0] + length - 1) / length : job.shape[0];
  const int64_t held = std::min(rows, most_elements / std::max(length, width));
  std::vector<float> a(held * length, 0.5F);
  std::vector<float> b(is_matmul ? std::min(length, most_elements / width) * width : held * length,
                       0.25F);
  std::vector<float> out(held * width);

  const auto start = std::chrono::steady_clock::now();
  double seconds = 0;
  int64_t done = 0;
  for (; seconds < time_per_job;
       seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()) {
    for (const int64_t end = done + done / 4 + 1; done < end; ++done) {
      const int64_t row = done % held;
      loop(Row(a).subspan(row * length, length),
           is_matmul ? Row(b) : Row(b).subspan(row * length, length),
           Row(out).subspan(row * width, width));
    }
  }
  return {seconds / static_cast<double>(done) * static_cast<double>(rows),
          done < rows || held < rows};
}

}  // namespace gpuctl
