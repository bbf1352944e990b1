#include "server/worker/clients.hpp"

#include <ranges>

namespace gpud::core::server {

void Clients::welcome(Guest& guest, const DeviceInfo& device, const Limits& limits) {
  Client& client = guest.hello.session.empty() ? open(guest, device, limits) : find_resumed(guest);
  client.link->attach(guest.stream, guest.hello, client.welcome);
  client.grace.cancel();
  client.usage.peer = guest.peer;
  client.usage.cipher = guest.cipher;
  if (guest.hello.session.empty()) return;
  client.session->mailbox().set_paused(false);
  scheduler_.wake(client.session);
}

Clients::Client& Clients::open(const Guest& guest, const DeviceInfo& device, const Limits& limits) {
  const Owner& owner = guest.owner;
  const std::string group = owner.group();
  const auto shares_its_limit = [&](const Client& other) { return other.owner.group() == group; };
  require_room_for_session(
      guest, std::ranges::count_if(std::views::values(clients_), shares_its_limit), settings_);
  std::shared_ptr<Account>& of_group = accounts_[group];
  if (!of_group) {
    of_group = std::make_shared<Account>();
    if (settings_.max_memory_mib > 0) of_group->limit = settings_.max_memory_mib * mebibyte;
  }

  const uint64_t number = ++totals_.sessions;
  const Tenant tenant{text("session ", number, " (", owner.name, ")"), owner.id,
                      std::make_shared<Account>(), settings_.session_limits};
  tenant.account->parent = of_group;
  const std::string token = settings_.resume_time.count() > 0 ? random_token() : "";
  const auto session = std::make_shared<Session>(bench_, limits, tenant);
  Client& client = clients_.try_emplace(session.get(), loop_).first->second;
  client.session = session;
  client.account = tenant.account;
  client.owner = owner;
  client.welcome.device = device;
  client.welcome.session = token;
  client.welcome.limits = tenant.limits;
  client.welcome.caches_weights = bench_.weights.is_open_to(owner.id);
  client.usage = {.number = number, .key = owner.key_name, .owner = owner.name};
  client.link.emplace(
      loop_, tenant.limits,
      Link::Events{[this, &client](Request& request, Frame frame) {
                     receive(client, request, std::move(frame));
                   },
                   // Batches that share a turn reach the device in one submission.
                   [this, session] { scheduler_.wake(session); },
                   [this, session](size_t count) {
                     if (session->mailbox().note_written(count)) scheduler_.wake(session);
                   },
                   [this, &client](bool may_resume) { handle_end(client, may_resume); }});
  log(LogLevel::debug, tenant.label, " opened from ", guest.peer, ", release ",
      guest.hello.greeting.software.substr(0, 64));
  return client;
}

// Another owner is told no more than if the session had ended.
Clients::Client& Clients::find_resumed(const Guest& guest) {
  for (auto& [session, client] : clients_) {
    if (client.owner.group() != guest.owner.group() || client.link->is_leaving() ||
        client.welcome.session != guest.hello.session)
      continue;
    ++totals_.resumptions;
    log(LogLevel::debug, "session ", client.usage.number, " resumed from ", guest.peer);
    return client;
  }
  if (!cause_of_loss_.empty())
    fail(ErrorKind::state_lost, "the session and its tensors are gone; ", cause_of_loss_);
  fail(ErrorKind::state_lost,
       "the session and its tensors are gone; its worker was replaced, or it waited longer than "
       "gpud --resume-time");
}

void Clients::receive(Client& client, Request& request, Frame frame) {
  Mailbox& mailbox = client.session->mailbox();
  if (auto* batch = std::get_if<Batch>(&request)) {
    totals_.commands += batch->commands.size();
    totals_.uploaded_bytes += frame.header().payload_size;
    mailbox.deliver({std::move(*batch), std::move(frame)});
  } else if (const auto* cancel = std::get_if<Cancel>(&request)) {
    mailbox.cancel(cancel->through);
  } else {
    fail(ErrorKind::protocol, "a device connection takes only batches");
  }
}

void Clients::handle_end(Client& client, bool may_resume) {
  if (!may_resume || client.welcome.session.empty()) {
    remove(client, " closed");
    return;
  }
  client.session->mailbox().set_paused(true);
  client.grace.start(settings_.resume_time,
                     [this, &client] { remove(client, " was not resumed"); });
}

void Clients::remove(Client& client, const char* why) {
  log(LogLevel::debug, "session ", client.usage.number, why);
  const std::shared_ptr<Session> session = client.session;
  session->mailbox().close();
  clients_.erase(session.get());
  scheduler_.wake(session);
  if (clients_.empty()) on_last_gone_();
}

void Clients::send_replies(Session& session) {
  const auto client = clients_.find(&session);
  if (client == clients_.end()) return;
  Link& link = client->second.link.value();
  Mailbox::Collected collected = session.mailbox().collect();
  for (size_t i = 0; i < collected.finished_batches; ++i) link.consume();
  for (Frame& reply : collected.replies) {
    totals_.downloaded_bytes += reply.header().payload_size;
    link.send(std::move(reply));
  }
  link.flush();
}

void Clients::tick(const KeyRing& keys) {
  for (auto& [session, client] : clients_) {
    if (keys.is_revoked(client.owner) && !client.link->is_leaving()) {
      log(LogLevel::info, "ending session ", client.usage.number, ", since ", client.owner.name,
          " was revoked");
      client.session->mailbox().set_paused(true);
      client.link->say_goodbye(revocation());
    }
    client.link->heartbeat(settings_.resume_time);
  }
  wake_those_awaiting_scout();  // they may have waited long enough
}

void Clients::wake_those_awaiting_scout() {
  std::vector<std::shared_ptr<Session>> waiting;  // since a turn may end a client
  for (const auto& [session, client] : clients_) {
    if (session->awaits_scout()) waiting.push_back(client.session);
  }
  for (const std::shared_ptr<Session>& session : waiting) scheduler_.wake(session);
}

void Clients::tell_of_draining() {
  for (auto& [session, client] : clients_) client.link->tell_of_draining();
}

void Clients::dismiss(const Error& reason, Seconds least_idle_time) {
  for (auto& [session, client] : clients_) {
    if (client.link->is_attached() && client.link->idle_time() < least_idle_time) continue;
    client.session->mailbox().set_paused(true);
    client.link->say_goodbye(reason);
  }
}

// Owners take turns in the list, so that one with many sessions cannot hide another's.
void Clients::report(Notice& notice) const {
  DeviceUsage& usage = notice.usage;
  notice.totals = totals_;
  usage.session_count = clients_.size();
  for (const auto& [group, account] : accounts_) usage.memory_in_use += account->used;

  struct Row {
    SessionUsage session;
    std::string owner_id;
    size_t rank = 0;  // among its owner's
  };
  std::vector<Row> rows;
  for (const auto& [session, client] : clients_) {
    SessionUsage& one = rows.emplace_back(Row{client.usage, client.owner.id}).session;
    one.is_connected = client.link->is_attached();
    one.memory = client.account->used;
    one.queued_ops = client.link->queued_ops();
    one.op = client.session->take_running_op(one.queued_ops > 0);
    one.seconds = Seconds(std::chrono::steady_clock::now() - client.opened).count();
    usage.queued_ops += one.queued_ops;
  }
  const auto largest_first = [](const Row& row) {
    return std::pair(~row.session.memory, row.session.number);
  };
  std::ranges::sort(rows, {}, largest_first);
  std::map<std::string, size_t> counts;
  for (Row& row : rows) row.rank = counts[row.owner_id]++;
  std::ranges::stable_sort(rows, {}, &Row::rank);
  rows.resize(std::min(rows.size(), max_listed_sessions));
  std::ranges::sort(rows, {}, largest_first);
  for (Row& row : rows) {
    usage.sessions.push_back(std::move(row.session));
    notice.owner_ids.push_back(std::move(row.owner_id));
  }
}

}  // namespace gpud::core::server
