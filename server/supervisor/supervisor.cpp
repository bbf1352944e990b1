#include "server/supervisor/supervisor.hpp"

#include <sys/resource.h>

#include <csignal>

#include "server/supervisor/controls.hpp"
#include "server/supervisor/gateway.hpp"
#include "server/supervisor/listener.hpp"

namespace gpud::core::server {
namespace {

class Supervisor {
 public:
  Supervisor(EventLoop& loop, const Settings& settings)
      : loop_(loop),
        gateway_(loop, [this](Descriptor socket,
                              const std::string& device) { route(std::move(socket), device); }),
        listener_(std::in_place, loop, settings,
                  Listener::Events{[this](Descriptor socket) { gateway_.admit(std::move(socket)); },
                                   [this] { shut_down(); }}),
        fleet_(loop, settings, [this] { update(); }),
        timer_(loop) {
    tick();
  }

  void shut_down() {
    if (!listener_) return;
    log(LogLevel::info, "shutting down");
    listener_.reset();
    fleet_.stop();
    update();
  }

 private:
  void route(Descriptor socket, const std::string& device) {
    if (!listener_) {
      refuse(loop_, std::move(socket), {ErrorKind::unavailable, "the daemon is shutting down"});
    } else if (device.empty()) {
      controls_.add(std::move(socket));
    } else {
      fleet_.serve(std::move(socket), device);
    }
  }

  void tick() {
    fleet_.reassure_waiting_clients();
    controls_.heartbeat();
    timer_.start(heartbeat_interval, [this] { tick(); });
  }

  void update() {
    controls_.update();
    if (!listener_ && fleet_.has_stopped()) loop_.stop();
  }

  EventLoop& loop_;
  Gateway gateway_;
  std::optional<Listener> listener_;  // absent while shutting down
  Fleet fleet_;
  Controls controls_{fleet_};
  Timer timer_;
};

/// Every client takes a descriptor, and the usual soft limit is only 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void run_supervisor(const Settings& settings) {
  raise_descriptor_limit();
  EventLoop loop;
  std::optional<Supervisor> supervisor;
  // Before the port opens, so that whoever sees it open can stop the daemon cleanly.
  for (const int signal : {SIGTERM, SIGINT}) {
    loop.on_signal(signal, [&] { supervisor.value().shut_down(); });
  }
  supervisor.emplace(loop, settings);
  loop.run();
}

}  // namespace gpud::core::server
