#pragma once

#include <map>
#include <mutex>

#include "client/server.hpp"

namespace gpud::core::client {

/// Collects commands into batches for one device, and matches results to tickets. Any thread may
/// call any method.
class Session {
 public:
  Session(std::shared_ptr<const Server> server, const std::string& device);

  const DeviceInfo& device() const { return device_; }

  BufferId allocate(uint64_t size);
  void release(BufferId buffer) noexcept;
  void write(BufferId buffer, uint64_t offset, ConstBytes bytes);
  void apply(Apply apply);
  void flush();
  void close();

  /// These send the batch. Each ticket ends with forget().
  TicketId begin_read(BufferId buffer, uint64_t offset, MutableBytes into);
  TicketId begin_sync();

  /// These throw the ticket's error.
  bool poll(TicketId ticket);
  void wait(TicketId ticket);

  void forget(TicketId ticket) noexcept;

 private:
  struct Expected {
    MutableBytes room;  // what is left to fill
    bool done = false;
    std::optional<Error> error;

    void throw_if_failed() const {
      if (error) throw Error(*error);
    }
  };

  /// `payload` is a write's bytes.
  void add(Command command, ConstBytes payload = {});
  void send_batch(ConstBytes last_payload = {});
  TicketId begin(Command command, MutableBytes into);
  void receive(Reply& reply, ConstBytes payload);

  std::mutex mutex_;
  std::shared_ptr<const Server> server_;  // a private daemon lives as long as its sessions
  std::map<TicketId, Expected> expected_;
  size_t buffer_count_ = 0;
  BufferId last_buffer_ = 0;
  TicketId last_ticket_ = 0;

  std::vector<Command> batch_;
  std::vector<std::byte> payload_;
  size_t message_size_ = 0;  // an upper bound

  Connection connection_;
  DeviceInfo device_;
};

}  // namespace gpud::core::client
