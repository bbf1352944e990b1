// Views, against the list of places that each one names.

#include <random>
#include <set>

#include "kernels/tasks/axes.hpp"
#include "protocol/tensor/view_transforms.hpp"
#include "server/runtime/damage.hpp"
#include "support/errors.hpp"

namespace gpud::core {
namespace {

/// Of one-byte elements, in row-major order.
std::vector<int64_t> places(const View& view) {
  std::vector all{static_cast<int64_t>(view.offset)};
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    for (const int64_t start : std::exchange(all, {})) {
      for (int64_t i = 0; i < view.shape[axis]; ++i) all.push_back(start + i * view.strides[axis]);
    }
  }
  return all;
}

template <class T>
std::set<T> set_of(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

/// Within bytes 0 to 199.
View random_view(std::mt19937& random) {
  const auto between = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  View view{DType::u8, static_cast<uint64_t>(between(75, 120)), {}, {}};
  for (int64_t rank = between(0, 4); rank > 0; --rank) {
    view.shape.push_back(between(1, 4));
    view.strides.push_back(between(-6, 6));
  }
  return view;
}

TEST_CASE("bounds, overlap and density agree with the elements") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const View view = random_view(random);
    const std::vector<int64_t> all = places(view);
    const auto [low, high] = std::ranges::minmax(all);
    CAPTURE(view.shape, view.strides);
    REQUIRE(std::pair<int64_t, int64_t>(footprint(view).begin, footprint(view).end) ==
            std::pair(low, high + 1));
    REQUIRE_NOTHROW(check_view(view, high + 1));
    REQUIRE_THROWS(check_view(view, high));
    const bool repeats = set_of(all).size() < all.size();
    REQUIRE((may_overlap_itself(view) || !repeats));
    REQUIRE(is_dense(view) == (!repeats && std::ssize(all) == high + 1 - low));
  }
}

TEST_CASE("reshaping and simplifying keep every element") {
  std::mt19937 random(2);
  int reshaped = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const View view = random_view(random);
    const int64_t count = element_count(view.shape);
    if (const auto result = reshape(view, count % 2 == 0 ? Dims{count / 2, 1, 2} : Dims{count})) {
      REQUIRE(places(*result) == places(view));
      ++reshaped;
    }
    const auto pairs = [](const std::vector<View>& views) {
      std::set<std::pair<int64_t, int64_t>> all;
      const auto second = places(views[1]);
      for (const int64_t place : places(views[0])) all.emplace(place, second[all.size()]);
      return all;
    };
    std::vector views{contiguous_view(DType::u8, view.shape), view};
    const auto before = pairs(views);
    simplify_axes(views, trial % 2, 0);
    REQUIRE(pairs(views) == before);
  }
  CHECK(reshaped > 500);
}

TEST_CASE("slices follow Python") {
  const auto sliced = [](int64_t start, int64_t stop, int64_t step) {
    return places(slice(contiguous_view(DType::u8, {6}), 0, start, stop, step));
  };
  using List = std::vector<int64_t>;
  CHECK(sliced(1, -1, 2) == List{1, 3});
  CHECK(sliced(-100, 100, 4) == List{0, 4});
  CHECK(sliced(INT64_MAX, INT64_MIN, -2) == List{5, 3, 1});
  CHECK(sliced(4, 1, INT64_MIN) == List{4});
  CHECK(sliced(4, 1, 1).empty());
  CHECK_ERROR(sliced(0, 1, 0), "invalid", "step");
}

TEST_CASE("damage lasts exactly until it is overwritten") {
  std::mt19937 random(3);
  const auto failure = std::make_shared<const Error>(ErrorKind::invalid, "it failed");
  server::Damage damage;
  std::set<int64_t> spoiled;
  for (int step = 0; step < 3000; ++step) {
    const View view = random_view(random);
    if (step % 4 == 0) {
      damage.mark(view, failure);
      spoiled.merge(set_of(places(view)));
    } else {
      damage.repair(view);
      for (const int64_t place : places(view)) spoiled.erase(place);
    }
    const View probe = random_view(random);
    const bool is_spoiled =
        std::ranges::any_of(places(probe), [&](int64_t place) { return spoiled.contains(place); });
    REQUIRE((damage.find(probe) == failure) == is_spoiled);
  }
  const View long_column{DType::u8, 200, {100000}, {2}};
  damage.mark(long_column, failure);
  CHECK(damage.find(narrow(long_column, 0, 777, 1)));
  damage.repair(long_column);
  CHECK_FALSE(damage.find(long_column));

  const View whole = contiguous_view(DType::u8, {200});
  damage.repair(whole);
  CHECK_FALSE(damage.find(whole));
}

}  // namespace
}  // namespace gpud::core
