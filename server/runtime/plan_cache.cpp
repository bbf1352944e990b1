#include "server/runtime/plan_cache.hpp"

namespace gpud::core::server {

std::shared_ptr<BoundPlan> PlanCache::find(const Words& key, const Words& numbers) {
  Plans* plans = plans_.find(key);
  if (plans == nullptr) return nullptr;
  const auto found =
      std::ranges::find_if(*plans, [&](const auto& plan) { return plan->take_numbers(numbers); });
  if (found == plans->end()) return nullptr;
  std::rotate(plans->begin(), found, found + 1);
  return plans->front();
}

void PlanCache::add(const Words& key, std::shared_ptr<BoundPlan> plan) {
  const auto weight_of = [](const BoundPlan& bound) {
    return std::max(bound.plan()->weight(), least_weight);
  };
  size_t weight = weight_of(*plan);
  Plans plans{std::move(plan)};
  if (const Plans* earlier = plans_.find(key)) {
    for (const auto& other : *earlier) {
      if (plans.size() == max_plans_of_one_key || weight + weight_of(*other) > capacity / 2) break;
      weight += weight_of(*other);
      plans.push_back(other);
    }
    plans_.erase(key);
  }
  plans_.insert(key, std::move(plans), weight);
}

void PlanCache::forget(const Words& key, const std::shared_ptr<BoundPlan>& plan) {
  if (Plans* plans = plans_.find(key)) std::erase(*plans, plan);
}

void PlanCache::forget_program(uint64_t program) {
  plans_.erase_if(
      [&](const Words& key) { return key[0] == static_cast<int64_t>(program) && key[1] == 1; });
}

size_t PlanCache::size() const {
  size_t count = 0;
  plans_.for_each([&](const Plans& plans) { count += plans.size(); });
  return count;
}

}  // namespace gpud::core::server
