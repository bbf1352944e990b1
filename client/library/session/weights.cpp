#include "client/library/session/weights.hpp"

#include <list>

#include "client/library/session/operations.hpp"

namespace gpud::core::client {
namespace {

bool was_found(Ticket& ticket) {
  try {
    ticket.wait();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    return false;
  }
}

}  // namespace

size_t write_cached(const std::vector<CachedWrite>& writes) {
  if (writes.empty()) return 0;
  const std::shared_ptr<Session>& session = writes[0].tensor.session;
  for (const auto& [tensor, bytes] : writes) {
    require_session(tensor, *session);
    require_transfer(tensor, bytes.size);
    if (!is_contiguous(tensor.view))
      fail(ErrorKind::invalid, "a cached write needs a contiguous tensor");
  }
  if (!session->caches_weights()) {
    for (const auto& [tensor, bytes] : writes) write(tensor, bytes, tensor.view.dtype);
    return 0;
  }

  std::vector<Weight> weights;
  weights.reserve(writes.size());
  std::list<Ticket> tickets;
  for (const auto& [tensor, bytes] : writes) {
    weights.push_back({tensor.buffer->id, tensor.view.offset, bytes.size, hash_of(bytes)});
    tickets.emplace_back(session, session->begin_load(weights.back()));
    if (bytes.size >= 16 * mebibyte)
      session->flush();  // so that the daemon loads while this hashes
  }
  session->flush();

  size_t found = 0;
  for (size_t i = 0; i < writes.size(); ++i, tickets.pop_front()) {
    if (was_found(tickets.front()) || writes[i].bytes.size == 0) {
      ++found;
    } else {
      session->write(weights[i].buffer, weights[i].offset, writes[i].bytes);
      session->submit(Store{weights[i]});
    }
  }
  if (found < writes.size()) {
    // Closing would drop the stores. A sync would also wait, but use up an earlier error.
    uint64_t unused = 0;
    Ticket(session, session->begin_count(Counter::launches, unused)).wait();
  }
  return found;
}

}  // namespace gpud::core::client
