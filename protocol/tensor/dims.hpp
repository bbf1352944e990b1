#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <ostream>

#include "base/error.hpp"

namespace gpud::core {

constexpr size_t max_rank = 8;

/// A shape, strides or a list of axes, held inline.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(from(values.begin(), values.size())) {}

  static void require_rank(size_t count) {
    if (count > max_rank) {
      fail(ErrorKind::invalid, "a tensor has at most ", max_rank, " dimensions, not ", count);
    }
  }

  /// From a caller's array, which must fit a tensor's rank.
  static Dims from(const int64_t* values, size_t count) {
    require_rank(count);
    Dims dims;
    for (size_t i = 0; i < count; ++i) dims.push_back(values[i]);
    return dims;
  }

  static Dims filled(size_t count, int64_t value) {
    Dims dims;
    while (dims.size() < count) dims.push_back(value);
    return dims;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](size_t i) { return values_[i]; }
  int64_t operator[](size_t i) const { return values_[i]; }
  int64_t back() const { return values_[size_ - 1]; }

  void push_back(int64_t value) {
    values_.at(size_) = value;
    ++size_;
  }

  void insert(size_t at, int64_t value) {
    push_back(value);
    std::rotate(values_.begin() + at, values_.begin() + size_ - 1, values_.begin() + size_);
  }

  void erase(size_t at) {
    std::copy(begin() + at + 1, end(), values_.begin() + at);
    --size_;
  }

  /// All but the last `count`.
  Dims without_last(size_t count) const {
    Dims dims = *this;
    dims.size_ -= std::min(count, size_);
    return dims;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    // With a predicate it is a short loop, and not a call of memcmp.
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), std::equal_to<>());
  }
  friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }

  friend std::ostream& operator<<(std::ostream& out, const Dims& dims) {
    out << '[';
    for (size_t i = 0; i < dims.size(); ++i) out << (i > 0 ? ", " : "") << dims[i];
    return out << ']';
  }

 private:
  std::array<int64_t, max_rank + 1> values_{};  // a task adds the axis that it sums over
  size_t size_ = 0;
};

}  // namespace gpud::core
