#include "server/supervisor/supervisor.hpp"

#include <sys/resource.h>

#include <csignal>

#include "protocol/codec.hpp"
#include "server/io/connection.hpp"
#include "server/supervisor/fleet.hpp"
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
  struct Control {
    std::optional<Connection> connection;
    size_t listings_owed = 0;
    size_t unwritten = 0;
  };

  void route(Descriptor socket, const std::string& device) {
    if (!listener_) {
      refuse(loop_, std::move(socket), {ErrorKind::unavailable, "the daemon is shutting down"});
    } else if (device.empty()) {
      add_control(std::move(socket));
    } else {
      fleet_.serve(std::move(socket), device);
    }
  }

  void add_control(Descriptor socket) {
    const auto control = controls_.emplace(controls_.end());
    const auto on_request = [this, control](const Request& request, const Frame& /*frame*/) {
      if (!std::holds_alternative<ListDevices>(request)) {
        fail(ErrorKind::protocol, "a control connection computes nothing");
      }
      ++control->listings_owed;
      answer(*control);
    };
    const auto on_written = [this, control](size_t count) {
      control->unwritten -= count;
      answer(*control);
    };
    control->connection.emplace(
        loop_, std::move(socket), std::nullopt,
        Connection::Events{on_request, on_written, [this, control] { controls_.erase(control); }});
  }

  /// One listing at a time, so that a client that does not read holds no more.
  void answer(Control& control) {
    if (!fleet_.is_settled() || control.listings_owed == 0 || control.unwritten > 0) return;
    Frame listing = encode(fleet_.list());
    control.unwritten = listing.bytes().size;
    --control.listings_owed;
    Link& link = control.connection.value().link();
    link.consume();
    link.send(std::move(listing));
  }

  void tick() {
    fleet_.reassure_waiting_clients();
    for (Control& control : controls_) control.connection.value().link().heartbeat();
    timer_.start(heartbeat_interval, [this] { tick(); });
  }

  void update() {
    for (Control& control : controls_) answer(control);
    if (!listener_ && fleet_.has_stopped()) loop_.stop();
  }

  EventLoop& loop_;
  Gateway gateway_;
  std::optional<Listener> listener_;  // absent while shutting down
  Fleet fleet_;
  std::list<Control> controls_;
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
