#include "client/library/connection/choice.hpp"

#include <algorithm>
#include <random>

#include "client/library/connection/inquiry.hpp"

namespace gpud::core::client {
namespace {

/// Each one means that another client got in first. After so many, a session is taken regardless.
constexpr int max_declines = 64;

struct Offer : Declined {
  const Route* route;

  bool operator<(const Offer& other) const {
    return std::tie(kind, crowding) < std::tie(other.kind, other.crowding);
  }
};

/// The best offer is taken only while it is no worse than the next was.
uint64_t crowding_limit(const std::vector<Offer>& sorted) {
  if (sorted.size() < 2 || sorted[1].kind != sorted[0].kind) return any_crowding;
  return std::min(sorted[1].crowding, any_crowding - 1) + 1;
}

StepError failure_of_all(const std::vector<Route>& routes, const std::vector<Answer>& answers) {
  const auto& first = std::get<StepError>(answers.at(0));
  ErrorKind kind = first.kind();
  std::string message = text("none of ", routes.size(), " daemons will serve");
  for (size_t i = 0; i < routes.size(); ++i) {
    const auto& error = std::get<StepError>(answers[i]);
    if (error.kind() != first.kind()) kind = ErrorKind::unavailable;
    message += text(i == 0 ? ": [" : " [", routes[i].name, "] ", error.what());
  }
  return {{kind, message}, first.step};
}

}  // namespace

Connection connect_to_best(std::vector<Route> routes, const std::string& device,
                           const Connection::OnReply& on_reply) {
  check_device_name(device);
  // So that clients break ties differently, and ask different daemons if there are too many.
  if (!device.empty())
    std::shuffle(routes.begin(), routes.end(), std::mt19937(std::random_device()()));
  routes.resize(std::min(routes.size(), max_daemons));
  std::vector<Answer> answers = inquire(routes, device);
  std::vector<Offer> offers;
  for (size_t i = 0; i < routes.size(); ++i) {
    if (const auto* offer = std::get_if<Declined>(&answers[i]))
      offers.push_back({*offer, &routes[i]});
  }

  for (int declines = 0; !offers.empty();) {
    std::stable_sort(offers.begin(), offers.end());
    const Route* route = offers[0].route;
    try {
      return {*route, device, on_reply,
              declines < max_declines ? crowding_limit(offers) : any_crowding};
    } catch (const TooCrowded& crowded) {
      offers[0] = {crowded.answer, route};
      ++declines;
    } catch (const StepError& error) {
      answers[route - routes.data()] = error;
      offers.erase(offers.begin());
    }
  }
  throw failure_of_all(routes, answers);
}

}  // namespace gpud::core::client
