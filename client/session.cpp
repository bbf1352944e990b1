#include "client/session.hpp"

#include "protocol/codec.hpp"

namespace gpud::core::client {
namespace {

/// Half of the limit, which leaves room for the command that crosses it.
constexpr size_t full_message_size = max_message_size / 2;

size_t encoded_size_bound(const Command& command) {
  constexpr size_t per_struct = 96;
  constexpr size_t per_list = 8 * max_rank;
  const auto* apply = std::get_if<Apply>(&command);
  if (!apply) return per_struct;
  return per_struct + (apply->inputs.size() + 1) * (per_struct + 2 * per_list) +
         apply->attributes.items.size() * (per_struct + per_list);
}

}  // namespace

Session::Session(std::shared_ptr<const Server> server, const std::string& device)
    : server_(std::move(server)),
      connection_(server_->connect(
          device, [this](Reply& reply, ConstBytes payload) { receive(reply, payload); })) {
  const std::optional<DeviceInfo>& welcomed = connection_.welcome().device;
  if (!welcomed) fail(ErrorKind::protocol, "the daemon's welcome names no device");
  device_ = *welcomed;
}

BufferId Session::allocate(uint64_t size) {
  require_allocation(device_, size);
  const std::lock_guard<std::mutex> lock(mutex_);
  require_room_for_buffer(buffer_count_);
  add(Allocate{++last_buffer_, size});
  ++buffer_count_;
  return last_buffer_;
}

void Session::release(BufferId buffer) noexcept {
  const std::lock_guard<std::mutex> lock(mutex_);
  --buffer_count_;
  try {
    add(Release{buffer});
  } catch (const std::exception& exception) {
    connection_.close(exception.what());  // the next call reports it
  }
}

void Session::write(BufferId buffer, uint64_t offset, ConstBytes bytes) {
  const std::lock_guard<std::mutex> lock(mutex_);
  for (size_t done = 0; done < bytes.size; done += transfer_chunk_size) {
    const size_t size = std::min(bytes.size - done, transfer_chunk_size);
    add(Write{buffer, offset + done, size}, {bytes.data + done, size});
  }
}

void Session::apply(Apply apply) {
  const std::lock_guard<std::mutex> lock(mutex_);
  add(std::move(apply));
}

void Session::flush() {
  const std::lock_guard<std::mutex> lock(mutex_);
  connection_.require_open();
  if (!batch_.empty()) send_batch();
}

void Session::close() {
  const std::lock_guard<std::mutex> lock(mutex_);
  connection_.close("it was closed");
  server_.reset();
}

TicketId Session::begin_read(BufferId buffer, uint64_t offset, MutableBytes into) {
  const std::lock_guard<std::mutex> lock(mutex_);
  return begin(Read{++last_ticket_, buffer, offset, into.size}, into);
}

TicketId Session::begin_sync() {
  const std::lock_guard<std::mutex> lock(mutex_);
  return begin(Sync{++last_ticket_}, {});
}

bool Session::poll(TicketId ticket) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const Expected& expected = expected_.at(ticket);
  if (!expected.done) connection_.poll();
  expected.throw_if_failed();
  return expected.done;
}

void Session::wait(TicketId ticket) {
  const std::lock_guard<std::mutex> lock(mutex_);
  const Expected& expected = expected_.at(ticket);
  if (!expected.done) connection_.wait_until([&] { return expected.done; });
  expected.throw_if_failed();
}

void Session::forget(TicketId ticket) noexcept {
  const std::lock_guard<std::mutex> lock(mutex_);
  expected_.erase(ticket);
}

void Session::add(Command command, ConstBytes payload) {
  connection_.require_open();
  message_size_ += encoded_size_bound(command);
  batch_.push_back(std::move(command));
  if (batch_.size() == max_batch_commands || message_size_ >= full_message_size ||
      payload_.size() + payload.size >= transfer_chunk_size) {
    send_batch(payload);
  } else {
    payload_.insert(payload_.end(), payload.data, payload.data + payload.size);
  }
}

void Session::send_batch(ConstBytes last_payload) {
  Frame frame = encode(Batch{std::exchange(batch_, {})}, payload_.size() + last_payload.size);
  std::copy_n(last_payload.data, last_payload.size,
              std::copy(payload_.begin(), payload_.end(), frame.payload().data));
  payload_.clear();
  message_size_ = 0;
  connection_.send(std::move(frame));
}

TicketId Session::begin(Command command, MutableBytes into) {
  add(std::move(command));
  if (!batch_.empty()) send_batch();
  // No result can come before the frame is out, and nothing is read after that.
  expected_[last_ticket_].room = into;
  return last_ticket_;
}

void Session::receive(Reply& reply, ConstBytes payload) {
  auto* result = std::get_if<Result>(&reply);
  if (!result || result->ticket > last_ticket_) {
    fail(ErrorKind::protocol, "the daemon sent an answer that nothing asked for");
  }
  const auto found = expected_.find(result->ticket);
  if (found == expected_.end()) return;  // abandoned
  Expected& expected = found->second;
  const bool is_complete = result->last && !result->error;
  if (expected.done || payload.size > expected.room.size ||
      (is_complete && payload.size != expected.room.size)) {
    fail(ErrorKind::protocol, "the daemon's answer to a read has the wrong size");
  }
  expected.room = {std::copy_n(payload.data, payload.size, expected.room.data),
                   expected.room.size - payload.size};
  expected.done = result->last || result->error;
  expected.error = std::move(result->error);
}

}  // namespace gpud::core::client
