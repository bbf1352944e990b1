#pragma once

#include <list>

#include "server/supervisor/listener.hpp"

namespace gpud::core::server {

struct Page {
  int status;  // 200, 404 or 503
  std::string body;
};

/// As much of HTTP as probes and Prometheus need: one GET or HEAD for each connection.
class Monitor {
 public:
  using PageAt = std::function<Page(const std::string& path)>;

  Monitor(EventLoop& loop, const std::string& address, PageAt page_at);

  const std::string& address() const { return listener_.address(); }

 private:
  struct Visit {
    Visit(EventLoop& loop, Descriptor visitor) : socket(std::move(visitor)), deadline(loop) {}

    Descriptor socket;
    std::optional<ReadWatch> watch;
    Timer deadline;
    std::string request;
    std::optional<std::string> unsent;  // once it is answered
  };
  using Position = std::list<Visit>::iterator;

  void admit(Descriptor socket);
  void read(Position visit);
  static void write(Position visit);
  std::string answer(const std::string& request) const;

  EventLoop& loop_;
  PageAt page_at_;
  std::list<Visit> visits_;  // oldest first
  Listener listener_;
};

}  // namespace gpud::core::server
