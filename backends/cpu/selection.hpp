#pragma once

// Finding which of a row's values come first, by their keys.

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "backends/cpu/rank_keys.hpp"

namespace gpud::core::cpu {

/// Indices of a row.
struct Interval {
  int64_t begin, end;
};

/// Each method leaves the indices that it chose, in order, for index_at().
template <class Key>
class Selection {
 public:
  Selection(DType dtype, Order order) : loops_(key_loops_for<Key>(dtype)), order_(order) {}

  int index_at(int64_t place) const { return static_cast<int>(entries_[place].index); }

  /// Chooses the first `keep` of a chunk, or all that it has.
  void select(const Run& row, Interval chunk, int64_t keep) {
    if (keep == 1) {
      select_best(row, chunk);
      return;
    }
    // Once there are enough, only a key under the last one's can be among them.
    const int64_t enough = std::max(2 * keep, block_length / 2);
    std::optional<Entry> bar;
    clear(std::min(enough + block_length, chunk.end - chunk.begin));
    for (int64_t first = chunk.begin; first < chunk.end; first += block_length) {
      if (size_ >= enough) {
        sort();
        size_ = keep;
        bar = entries_[keep - 1];
      }
      add(row, {first, std::min(first + block_length, chunk.end)}, bar);
    }
    sort();
  }

  /// The part of each of a chunk's sorted runs that takes `places` when they are merged.
  std::vector<Interval> parts_for(const Run& row, Interval chunk, int64_t run_length,
                                  Interval places) {
    std::vector<Interval> runs;
    for (int64_t first = chunk.begin; first < chunk.end; first += run_length)
      runs.push_back({first, std::min(first + run_length, chunk.end)});
    const std::vector<int64_t> begins = ends_of_first(row, runs, places.begin);
    const std::vector<int64_t> ends = ends_of_first(row, runs, places.end);
    for (size_t run = 0; run < runs.size(); ++run) runs[run] = {begins[run], ends[run]};
    return runs;
  }

  /// Chooses all that those parts have.
  void select_all(const Run& row, std::span<const Interval> parts) {
    clear(length_of(parts));
    for (const auto [begin, end] : parts) {
      for (int64_t first = begin; first < end; first += block_length)
        add(row, {first, std::min(first + block_length, end)}, std::nullopt);
    }
    sort();
  }

  /// The same in half the time, but for read_values() alone. False if only indices would do.
  bool sort_values(const Run& row, std::span<const Interval> parts) {
    const int64_t count = length_of(parts);
    if (count <= few) return false;
    bare_keys_.resize(std::max<size_t>(bare_keys_.size(), count));
    Key* next = bare_keys_.data();
    for (const auto [begin, end] : parts) {
      const Run part = moved(row, begin * row.stride);
      if (!loops_.are_distinct(part, end - begin)) return false;
      loops_.write(part, order_, std::exchange(next, next + (end - begin)), end - begin);
    }
    sorter()(bare_keys_.data(), count, hwy::SortAscending());
    return true;
  }

  void read_values(int64_t place, Block& to, int64_t count) const {
    loops_.read(&bare_keys_[place], order_, to, count);
  }

  /// For `count` rows that start at the elements of `starts`, and whose own are `stride` apart:
  /// chooses the first of each one's chunk.
  void select_best_across(Run starts, int64_t count, int64_t stride, Interval chunk) {
    std::array<Key, block_length> least;
    std::array<Key, block_length> indices;
    std::fill_n(least.begin(), count, std::numeric_limits<Key>::max());
    std::fill_n(indices.begin(), count, chunk.begin);
    for (int64_t index = chunk.begin; index < chunk.end; ++index) {
      loops_.write(moved(starts, index * stride), order_, keys_.data(), count);
      for (int64_t row = 0; row < count; ++row) {
        indices[row] = keys_[row] < least[row] ? static_cast<Key>(index) : indices[row];
        least[row] = keys_[row] < least[row] ? keys_[row] : least[row];
      }
    }
    clear(count);
    for (int64_t row = 0; row < count; ++row) entries_[row].index = indices[row];
  }

 private:
  /// Highway's sort takes longer to start than so many take without it.
  static constexpr int64_t few = 48;

  /// Few of a long row's values are the best so far, so this many are passed over with one test.
  static constexpr int64_t stretch = 6 * block_length;

  /// As one little-endian integer, it orders by key and then by index.
  struct alignas(2 * sizeof(Key)) Entry {
    Key index, key;
  };

  static Run moved(Run run, int64_t elements) {
    run.first += elements * size_of(run.dtype);
    return run;
  }

  static int64_t length_of(std::span<const Interval> parts) {
    int64_t length = 0;
    for (const auto [begin, end] : parts) length += end - begin;
    return length;
  }

  static const hwy::Sorter& sorter() {
    thread_local const hwy::Sorter of_thread;
    return of_thread;
  }

  /// Of at most a block. Gives the least.
  Key load_keys(const Run& row, Interval part) {
    return loops_.write(moved(row, part.begin * row.stride), order_, keys_.data(),
                        part.end - part.begin);
  }

  bool may_pass(const Run& row, Interval part, Entry bar) const {
    return loops_.may_pass(moved(row, part.begin * row.stride), order_,
                           moved(row, static_cast<int64_t>(bar.index) * row.stride).first,
                           part.end - part.begin);
  }

  void clear(int64_t room) {
    if (std::ssize(entries_) < room) entries_.resize(room);
    size_ = 0;
  }

  /// Adds the values of at most a block, or only those whose keys are under a bar.
  void add(const Run& row, Interval part, std::optional<Entry> bar) {
    if (bar && !may_pass(row, part, *bar)) return;
    load_keys(row, part);
    Entry* next = entries_.data() + size_;
    for (int64_t i = 0; i < part.end - part.begin; ++i) {
      if (!bar || keys_[i] < bar->key) *next++ = {static_cast<Key>(part.begin + i), keys_[i]};
    }
    size_ = next - entries_.data();
  }

  /// By counting those ahead of each, which takes no branch. Of equal keys, the earlier index has
  /// the earlier place already.
  void sort_few() {
    std::array<Entry, few> unsorted;
    for (int64_t i = 0; i < size_; ++i) {
      unsorted[i] = entries_[i];
      keys_[i] = unsorted[i].key;
    }
    const auto count = static_cast<Key>(size_);
    for (Key i = 0; i < count; ++i) {
      Key ahead = 0;
      for (Key other = 0; other < count; ++other)
        ahead += Key{keys_[other] < keys_[i]} + (Key{keys_[other] == keys_[i]} & Key{other < i});
      entries_[ahead] = unsorted[i];
    }
  }

  void sort() {
    if (size_ <= few) {
      sort_few();
      return;
    }
    using Whole = std::conditional_t<sizeof(Key) == 4, uint64_t, hwy::uint128_t>;
    sorter()(reinterpret_cast<Whole*>(entries_.data()), size_, hwy::SortAscending());
  }

  void select_best(const Run& row, Interval chunk) {
    std::optional<Entry> best;
    const auto may_improve = [&](Interval part) { return !best || may_pass(row, part, *best); };
    for (int64_t start = chunk.begin; start < chunk.end; start += stretch) {
      const int64_t end = std::min(start + stretch, chunk.end);
      if (!may_improve({start, end})) continue;
      for (int64_t first = start; first < end; first += block_length) {
        const Interval part{first, std::min(first + block_length, end)};
        if (!may_improve(part)) continue;
        const Key least = load_keys(row, part);
        if (best && least >= best->key) continue;
        const Key place = first_equal(keys_.data(), static_cast<Key>(part.end - first), least);
        best = {static_cast<Key>(first + place), least};
      }
    }
    clear(1);
    entries_[0] = best.value();
  }

  /// Where the first `count` values of all the runs end in each. It bisects for the last one's key.
  std::vector<int64_t> ends_of_first(const Run& row, std::vector<Interval> open, int64_t count) {
    std::vector<int64_t> ends(open.size());
    for (Key low = 0, high = std::numeric_limits<Key>::max(); low < high;) {
      const Key middle = low + (high - low) / 2;
      int64_t taken = 0;
      for (size_t run = 0; run < open.size(); ++run) {
        ends[run] = first_above(row, open[run], middle);
        taken += ends[run] - open[run].begin;
      }
      const bool is_enough = taken >= count;
      for (size_t run = 0; run < open.size(); ++run)
        (is_enough ? open[run].end : open[run].begin) = ends[run];
      if (is_enough) {
        high = middle;
      } else {
        low = middle + 1;
        count -= taken;
      }
    }
    // What is still open ties, and the earlier runs win.
    for (size_t run = 0; run < open.size(); ++run) {
      ends[run] = std::min(open[run].begin + count, open[run].end);
      count -= ends[run] - open[run].begin;
    }
    return ends;
  }

  int64_t first_above(const Run& row, Interval sorted, Key key) {
    while (sorted.begin < sorted.end) {
      const int64_t middle = (sorted.begin + sorted.end) / 2;
      if (load_keys(row, {middle, middle + 1}) > key) {
        sorted.end = middle;
      } else {
        sorted.begin = middle + 1;
      }
    }
    return sorted.begin;
  }

  /// They stay with the thread, so that a task seldom allocates.
  template <class Item>
  static std::vector<Item>& items_of_thread() {
    thread_local std::vector<Item> items;
    return items;
  }

  KeyLoops<Key> loops_;
  Order order_;
  std::array<Key, block_length> keys_;
  std::vector<Entry>& entries_ = items_of_thread<Entry>();
  std::vector<Key>& bare_keys_ = items_of_thread<Key>();
  int64_t size_ = 0;  // of the entries in use
};

}  // namespace gpud::core::cpu
