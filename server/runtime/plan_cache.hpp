#pragma once

#include "base/lru_cache.hpp"
#include "server/runtime/bound_plan.hpp"

namespace gpud::core::server {

/// A session's plans. Work with one key may have several, for numbers of different classes.
class PlanCache {
 public:
  /// One that has taken the numbers, or null.
  std::shared_ptr<BoundPlan> find(const Words& key, const Words& numbers);

  void add(const Words& key, std::shared_ptr<BoundPlan> plan);
  void forget(const Words& key, const std::shared_ptr<BoundPlan>& plan);
  void forget_program(uint64_t program);
  void clear() { plans_.clear(); }

  size_t size() const;

 private:
  using Plans = std::vector<std::shared_ptr<BoundPlan>>;  // the one used last comes first

  static constexpr size_t max_plans = 1024;
  static constexpr size_t max_plans_of_one_key = 16;
  /// A plan weighs no less, which bounds both their number and their size.
  static constexpr size_t least_weight = 128;
  static constexpr size_t capacity = max_plans * least_weight;

  LruCache<Words, Plans> plans_{capacity};
};

}  // namespace gpud::core::server
