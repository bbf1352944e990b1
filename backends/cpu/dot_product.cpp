#include "backends/cpu/dot_product.hpp"

#include "backends/cpu/vectorised.hpp"

namespace gpud::core::cpu {
namespace {

VECTORISED void add_products(DotProduct::Sums& sums, const float* a, const float* b,
                             int64_t count) {
  DotProduct::Sums own = sums;
  int64_t i = 0;
  for (; i + std::ssize(own) <= count; i += std::ssize(own)) {
    for (size_t e = 0; e < own.size(); ++e) own[e] += a[i + e] * b[i + e];
  }
  sums = own;
  for (size_t e = 0; i < count; ++i, ++e) sums[e] += a[i] * b[i];
}

}  // namespace

void DotProduct::add(const float* a, const float* b, int64_t count) {
  add_products(sums_, a, b, count);
}

float DotProduct::total() const {
  std::array<float, 4> quarters{};
  for (size_t i = 0; i < sums_.size(); i += quarters.size()) {
    for (size_t e = 0; e < quarters.size(); ++e) quarters[e] += sums_[i + e];
  }
  return (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
}

}  // namespace gpud::core::cpu
