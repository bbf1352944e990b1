#include "server/verify/checker.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <thread>

#include "server/device/card_use.hpp"
#include "server/io/channel.hpp"
#include "server/verify/faults.hpp"

namespace gpud::core::server {
namespace {

/// Waits for room in the channel, since a report that was lost would leave a wrong op on offer.
void send_report(const CheckReport& report) {
  pollfd channel{inherited_channel, POLLOUT, 0};
  poll(&channel, 1, -1);
  if (!send_notice(inherited_channel, {.topic = Notice::Topic::checked, .checks = report}))
    fail(ErrorKind::unavailable, "the supervisor did not take a report");
}

/// Checks take the card from its clients. But they must end some day, however busy it is.
void give_way_briefly(const CardUse& card, Seconds longest) {
  const auto end = CardUse::Clock::now() + longest;
  while (!card.is_quiet() && CardUse::Clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace

void run_checker(const Settings& settings, const Assignment& assignment) {
  OpenDevice open(settings, assignment);
  const CardUse card(assignment.card_use_file, open.hardware());
  for (uint64_t done = assignment.checks_done; done < all_checks().size();) {
    give_way_briefly(card, settings.hang_timeout / 30);
    const auto [op, dtype] = all_checks()[done];
    CheckReport report{++done};
    try {
      if (const std::optional<Fault> fault =
              find_fault(assignment, open, assignment.offered, op, dtype, open.limits, false)) {
        report = {done, fault->error, fault->is_withdrawn};
      }
    } catch (const Error& error) {
      // These mean that no client could make the call either.
      if (error.kind() != ErrorKind::unsupported && error.kind() != ErrorKind::invalid) throw;
    }
    send_report(report);
    // The first check may be one that the last checker was too slow over. At the usual priority, a
    // busy machine cannot make it look hung again.
    setpriority(PRIO_PROCESS, 0, 10);
  }
  open.device->finish();
}

}  // namespace gpud::core::server
