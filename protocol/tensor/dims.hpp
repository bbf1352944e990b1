#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <utility>

#include "base/error.hpp"
#include "base/os/compiler.hpp"

namespace gpud::core {

constexpr size_t max_rank = 32;

/// A shape, strides or a list of axes. The usual short ones allocate nothing.
///
/// `Int` is int64_t, except where the daemon plans a graph. There it is a type that notes what is
/// done with it, so shapes, views and the rules of ops are templates, and are written only once.
template <class Int>
class BasicDims {
 public:
  using value_type = Int;

  BasicDims() = default;
  BasicDims(std::initializer_list<Int> values) : BasicDims(from(values.begin(), values.size())) {}

  BasicDims(const BasicDims& other) : short_(other.short_), size_(other.size_) {
    if (other.long_) hold_long_copy(other);
  }
  BasicDims& operator=(const BasicDims& other) {
    if (long_ || other.long_) hold_long_copy(other);
    short_ = other.short_;
    size_ = other.size_;
    return *this;
  }
  BasicDims(BasicDims&& other) noexcept
      : short_(other.short_), long_(std::move(other.long_)), size_(std::exchange(other.size_, 0)) {}
  BasicDims& operator=(BasicDims&& other) noexcept {
    short_ = other.short_;
    long_ = std::move(other.long_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~BasicDims() = default;

  template <class Other>
  explicit BasicDims(const BasicDims<Other>& other) {
    for (const Other& value : other) push_back(value);
  }

  static void require_rank(size_t count) {
    if (count > max_rank) {
      fail(ErrorKind::invalid, "a tensor has at most ", max_rank, " dimensions, not ", count);
    }
  }

  /// From a caller's array, which must fit a tensor's rank.
  static BasicDims from(const Int* values, size_t count) {
    require_rank(count);
    BasicDims dims;
    for (size_t i = 0; i < count; ++i) dims.push_back(values[i]);
    return dims;
  }

  static BasicDims filled(size_t count, Int value) {
    BasicDims dims;
    while (dims.size() < count) dims.push_back(value);
    return dims;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t allocated_bytes() const { return long_ ? sizeof(Long) : 0; }
  const Int* begin() const { return long_ ? long_->data() : short_.data(); }
  const Int* end() const { return begin() + size_; }
  Int& operator[](size_t i) { return data()[i]; }
  Int operator[](size_t i) const { return begin()[i]; }
  Int back() const { return begin()[size_ - 1]; }

  void push_back(Int value) {
    if (size_ >= short_.size()) make_room();
    data()[size_++] = value;
  }

  void insert(size_t at, Int value) {
    push_back(value);
    std::rotate(data() + at, data() + size_ - 1, data() + size_);
  }

  void erase(size_t at) {
    std::copy(begin() + at + 1, end(), data() + at);
    --size_;
  }

  /// All but the last `count`.
  BasicDims without_last(size_t count) const {
    BasicDims dims = *this;
    dims.size_ -= std::min(count, size_);
    return dims;
  }

  BasicDims with(size_t at, Int value) const {
    BasicDims dims = *this;
    dims[at] = value;
    return dims;
  }

  /// With as many of the last replaced as there are `values`.
  BasicDims with_last(const BasicDims& values) const {
    BasicDims dims = without_last(values.size());
    for (const Int& value : values) dims.push_back(value);
    return dims;
  }

  friend bool operator==(const BasicDims& a, const BasicDims& b) {
    // With a predicate it is a short loop, and not a call of memcmp.
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), std::equal_to<>());
  }
  friend bool operator!=(const BasicDims& a, const BasicDims& b) { return !(a == b); }

  friend std::ostream& operator<<(std::ostream& out, const BasicDims& dims) {
    out << '[';
    for (size_t i = 0; i < dims.size(); ++i) out << (i > 0 ? ", " : "") << dims[i];
    return out << ']';
  }

 private:
  using Long = std::array<Int, max_rank + 1>;  // a task adds the axis that it sums over

  Int* data() { return long_ ? long_->data() : short_.data(); }

  GPUD_COLD void hold_long_copy(const BasicDims& model) {
    auto values = std::make_unique<Long>();
    std::copy(model.begin(), model.end(), values->begin());
    long_ = std::move(values);
  }

  GPUD_COLD void make_room() {
    if (size_ > max_rank) require_rank(size_);
    if (!long_) hold_long_copy(*this);
  }

  std::array<Int, 8> short_{};
  std::unique_ptr<Long> long_;  // if there is one, it has all the values
  size_t size_ = 0;
};

using Dims = BasicDims<int64_t>;

/// `Int`, for a parameter that takes whatever converts to it.
template <class Int>
using AnyInt = typename BasicDims<Int>::value_type;

}  // namespace gpud::core
