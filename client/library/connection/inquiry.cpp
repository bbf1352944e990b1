#include "client/library/connection/inquiry.hpp"

#include <list>

#include "protocol/wire/codec.hpp"

namespace gpud::core::client {
namespace {

/// A machine that is off says nothing, and must not cost every client its whole timeout.
constexpr Milliseconds wait_for_the_rest{1000};

/// One question to one endpoint. It never waits.
class Inquiry {
 public:
  Inquiry(const Route& route, const Endpoint& endpoint, Answer& answer)
      : route_(route), answer_(answer), stream_(begin_connect(endpoint, route.name)) {}

  Watch watch() const { return {&stream_.socket(), !opening_ || opening_->needs_room()}; }
  bool is_open() const { return stream_ && !has_offer(); }
  bool has_offer() const { return std::holds_alternative<Declined>(answer_); }

  /// For when its watch is ready.
  void advance(const std::string& device) {
    try {
      if (!opening_) in_step("connect", [&] { finish_connect(stream_.socket(), route_.name); });
      try {
        converse(device);
      } catch (const Error& error) {
        fail_to_greet(route_, error);
      }
    } catch (const StepError& error) {
      if (!has_offer()) answer_ = error;
      stream_ = {};
    }
  }

 private:
  void converse(const std::string& device) {
    // To ask for kernels would start a worker on every daemon.
    if (!opening_) opening_.emplace(stream_, route_, device, false);
    if (!opening_->advance()) return;
    if (!reader_) {
      Hello hello;
      hello.crowding_below = 0;
      stream_.send(Pieces(encode(hello).bytes()));
      reader_.emplace();
    }
    const std::optional<size_t> count = stream_.receive(reader_->space());
    if (!count) throw closing_of(route_);
    reader_->advance(*count);
    while (std::optional<Frame> frame = reader_->take()) {
      if (!frame->header().has_message()) continue;
      answer_ = offer_in(decode_reply(*frame));
      return;
    }
  }

  static Declined offer_in(const Reply& reply) {
    if (const auto* goodbye = std::get_if<Goodbye>(&reply)) throw Error(goodbye->error);
    if (const auto* declined = std::get_if<Declined>(&reply)) return *declined;
    if (std::holds_alternative<Welcome>(reply)) return {};  // to a control connection
    fail(ErrorKind::protocol, "the daemon did not answer the hello");
  }

  const Route& route_;
  Answer& answer_;  // which the route's other endpoints share
  Stream stream_;
  std::optional<Opening> opening_;
  std::optional<FrameReader> reader_;
};

}  // namespace

std::vector<Answer> inquire(const std::vector<Route>& routes, const std::string& device) {
  std::vector<Answer> answers;
  answers.reserve(routes.size());
  std::list<Inquiry> inquiries;
  for (const Route& route : routes) {
    Answer& answer = answers.emplace_back(StepError(silence_of(route), "connect"));
    const auto attempt = [&](const auto& action) {
      try {
        in_step("connect", action);
      } catch (const StepError& error) {
        answer = error;
      }
    };
    if (route.failed_lookup) attempt([&] { std::rethrow_exception(route.failed_lookup); });
    for (const Endpoint& endpoint : route.endpoints)
      attempt([&] { inquiries.emplace_back(route, endpoint, answer); });
  }

  Clock::time_point deadline = Clock::now() + routes.at(0).timeout;
  while (!inquiries.empty() && Clock::now() < deadline) {
    std::vector<Watch> watches;
    for (const Inquiry& inquiry : inquiries) watches.push_back(inquiry.watch());
    for (const size_t ready : wait_for_any(watches, deadline)) {
      Inquiry& inquiry = *std::next(inquiries.begin(), static_cast<ptrdiff_t>(ready));
      inquiry.advance(device);
      if (inquiry.has_offer()) deadline = std::min(deadline, Clock::now() + wait_for_the_rest);
    }
    inquiries.remove_if([](const Inquiry& inquiry) { return !inquiry.is_open(); });
  }
  return answers;
}

}  // namespace gpud::core::client
