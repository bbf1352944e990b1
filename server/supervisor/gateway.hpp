#pragma once

#include <list>

#include "protocol/handover.hpp"
#include "protocol/preface.hpp"
#include "server/io/event_loop.hpp"

namespace gpud::core::server {

/// Reads each new client's preface, and not a byte more: the rest belongs to whoever serves it.
class Gateway {
 public:
  /// `device` is empty for a control connection.
  using OnPreface = std::function<void(Descriptor socket, const std::string& device)>;

  Gateway(EventLoop& loop, OnPreface on_preface)
      : loop_(loop), on_preface_(std::move(on_preface)) {}

  void admit(Descriptor socket);

 private:
  struct Arrival {
    Arrival(EventLoop& loop, Descriptor client) : socket(std::move(client)), deadline(loop) {}

    Descriptor socket;
    std::optional<ReadWatch> watch;
    Timer deadline;
    PrefaceBytes preface{};
    size_t received = 0;
    bool turned_away = false;
  };
  using Position = std::list<Arrival>::iterator;

  void read(Position arrival);
  void turn_away(Position arrival);
  void pass_on(Position arrival);

  EventLoop& loop_;
  OnPreface on_preface_;
  std::list<Arrival> arrivals_;  // oldest first
};

}  // namespace gpud::core::server
