#include "server/supervisor/client_queue.hpp"

#include "server/io/descriptor_limit.hpp"

namespace gpud::core::server {
namespace {

constexpr size_t max_offered_clients = 8;  // a channel holds only a few messages

}  // namespace

void ClientQueue::add(Caller caller, const std::string& device) {
  if (const size_t waiting = clients_.size() - offered_; waiting >= settings_.max_handshakes) {
    reception_.refuse(std::move(caller),
                      {ErrorKind::unavailable, text(waiting, " clients are waiting for ", device,
                                                    " (gpud --max-handshakes)")});
    return;
  }
  clients_.push_back(std::move(caller));
}

void ClientQueue::offer_to(const Child& worker) {
  // No client meets a worker that has yet to hear of a wrong op.
  if (!check_.tell(worker, checks_told_)) return;
  while (offered_ < std::min(clients_.size(), max_offered_clients) &&
         worker.send({.topic = Notice::Topic::adopt, .preface = clients_[offered_].preface},
                     clients_[offered_].socket.get())) {
    ++offered_;
  }
}

void ClientQueue::hear(const Notice& notice) {
  using Topic = Notice::Topic;
  if ((notice.topic != Topic::adopted && notice.topic != Topic::refused) || offered_ == 0) return;
  if (notice.topic == Topic::refused)
    reception_.refuse(std::move(clients_.front()), descriptor_shortage());
  clients_.pop_front();
  --offered_;
}

void ClientQueue::refuse_all(const Error& error) {
  offered_ = 0;
  for (Caller& caller : std::exchange(clients_, {})) reception_.refuse(std::move(caller), error);
}

void ClientQueue::reassure() const {
  for (size_t i = offered_; i < clients_.size(); ++i) clients_[i].reassure();
}

}  // namespace gpud::core::server
