#include "reports/costs.hpp"

#include <algorithm>
#include <set>

namespace gpud::reports {

std::vector<OpCost> costs_of(const std::vector<const Journal*>& journals, const Peaks& peaks) {
  std::map<std::pair<std::string, std::string>, OpCost> sums;
  for (const Journal* journal : journals) {
    for (const Journal::Launch& launch : journal->launches) {
      const auto flops = peaks.flops.find(launch.arithmetic);
      const double computing = flops != peaks.flops.end() ? launch.operations / flops->second : 0;
      const double moving = peaks.bytes > 0 ? launch.bytes / peaks.bytes : 0;
      const std::string bound = peaks.bytes > 0 && launch.bytes > 0
                                    ? bound_of(computing, moving, peaks.launch_seconds)
                                    : "unknown";
      OpCost& cost =
          sums.try_emplace({launch.main_op, bound}, OpCost{launch.main_op, bound}).first->second;
      ++cost.launches;
      cost.seconds += launch.seconds();
      cost.seconds_at_peak += std::max(computing, moving);
      cost.operations += launch.operations;
      cost.bytes += launch.bytes;
      if (cost.slowest == nullptr || launch.seconds() > cost.slowest->seconds())
        cost.slowest = &launch;
    }
  }
  std::vector<OpCost> costs;
  costs.reserve(sums.size());
  for (const auto& sum : sums) costs.push_back(sum.second);
  std::sort(costs.begin(), costs.end(),
            [](const OpCost& a, const OpCost& b) { return a.seconds > b.seconds; });
  return costs;
}

std::vector<DType> arithmetic_in(const std::vector<const Journal*>& journals) {
  std::set<DType> dtypes;
  for (const Journal* journal : journals) {
    for (const Journal::Launch& launch : journal->launches) dtypes.insert(launch.arithmetic);
  }
  return {dtypes.begin(), dtypes.end()};
}

}  // namespace gpud::reports
