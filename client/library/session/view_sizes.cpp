#include "client/library/session/view_sizes.hpp"

#include <map>
#include <tuple>

namespace gpud::core::client {

ViewSizes::ViewSizes(const std::vector<Statement>& statements) {
  for (StatementId id = 0; id < statements.size(); ++id) {
    const auto* view = std::get_if<ViewStatement>(&statements[id]);
    for (uint32_t place = 0; view != nullptr && place < view->change.values.size(); ++place) {
      if (view->change.is_size(place))
        sizes_.push_back({id, place, view->change.values[place], {}});
    }
  }
}

ViewSizes ViewSizes::widened_for(const ViewSizes& later) const {
  ViewSizes wider = *this;
  std::map<std::tuple<std::optional<StatementId>, int64_t, int64_t>, StatementId> by_history;
  for (size_t i = 0; i < sizes_.size(); ++i) {
    Size& size = wider.sizes_[i];
    const int64_t now = later.sizes_[i].value;
    if (!size.argument && size.value == now) continue;
    const auto next = static_cast<StatementId>(by_history.size());
    size.argument = by_history.try_emplace({size.argument, size.value, now}, next).first->second;
  }
  wider.argument_count_ = by_history.size();
  return wider;
}

std::vector<int64_t> ViewSizes::arguments_for(const ViewSizes& served) const {
  std::vector<int64_t> values(argument_count_);
  for (size_t i = 0; i < sizes_.size(); ++i) {
    if (const auto argument = sizes_[i].argument) values[*argument] = served.sizes_[i].value;
  }
  return values;
}

void ViewSizes::open(std::vector<Statement>& statements) const {
  prepend(statements, std::vector<Statement>(argument_count_, ArgumentStatement{}));
  for (const auto& [statement, place, value, argument] : sizes_) {
    if (!argument) continue;
    std::get<ViewStatement>(statements[argument_count_ + statement])
        .open_sizes.push_back({place, *argument});
  }
}

}  // namespace gpud::core::client
