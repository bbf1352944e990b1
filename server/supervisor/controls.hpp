#pragma once

#include "server/io/connection.hpp"
#include "server/supervisor/compilation.hpp"
#include "server/supervisor/fleet.hpp"

namespace gpud::core::server {

/// Serves the control connections. Each has one request answered at a time, so that a client that
/// does not read holds no more.
class Controls {
 public:
  explicit Controls(Fleet& fleet) : fleet_(fleet) {}

  void add(Descriptor socket);

  /// The fleet may have settled.
  void update();
  void heartbeat();

 private:
  struct Control {
    std::optional<Connection> connection;
    std::deque<Request> requests;
    std::optional<Compilation> compilation;  // of the first request
    size_t unwritten = 0;
  };

  void answer(Control& control);
  void begin_compilation(Control& control, const Compile& request);
  static void end_request(Control& control, std::vector<Frame> replies);

  Fleet& fleet_;
  std::list<Control> controls_;
};

}  // namespace gpud::core::server
