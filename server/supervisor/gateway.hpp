#pragma once

#include "server/io/reception.hpp"

namespace gpud::core::server {

/// Reads each new client's preface and any key's id, and not a byte more: the rest belongs to
/// whoever serves it.
class Gateway {
 public:
  using OnCaller = std::function<void(Caller)>;

  Gateway(EventLoop& loop, const Settings& settings, Reception& reception, OnCaller on_caller)
      : loop_(loop), settings_(settings), reception_(reception), on_caller_(std::move(on_caller)) {}

  void admit(Descriptor socket);

 private:
  struct Arrival {
    Arrival(EventLoop& loop, Descriptor client) : socket(std::move(client)), deadline(loop) {}

    Descriptor socket;
    std::optional<ReadWatch> watch;
    std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
    Timer deadline;
    PrefaceBytes preface{};
    std::optional<std::string> key_id;  // once the preface has announced it
    size_t received = 0;                // of the one that is being read
    bool turned_away = false;
  };
  using Position = std::list<Arrival>::iterator;

  void await_preface(Position arrival);
  void read(Position arrival);
  void turn_away(Position arrival);
  void pass_on(Position arrival);

  EventLoop& loop_;
  const Settings& settings_;
  Reception& reception_;
  OnCaller on_caller_;
  std::list<Arrival> arrivals_;  // oldest first
};

}  // namespace gpud::core::server
