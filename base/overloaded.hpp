#pragma once

namespace gpud::core {

/// Builds a visitor for std::visit out of lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace gpud::core
