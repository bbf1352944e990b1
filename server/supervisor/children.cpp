#include "server/supervisor/children.hpp"

#include <sys/wait.h>

#include <csignal>

#include "server/process/child_process.hpp"

namespace gpud::core::server {

Children::Children(EventLoop& loop, const Settings& settings)
    : loop_(loop), settings_(settings), program_(own_program()) {
  loop.on_signal(SIGCHLD, [this] { reap(); });
}

void Children::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    ledger_.strike_out(pid);
    const auto entry = running_.extract(pid);
    if (!entry) continue;
    Child& child = *entry.mapped();
    child.reaped_ = true;
    child.reader_.drain();
    const auto on_exit = std::move(child.events_.on_exit);
    on_exit(describe_exit(status));
  }
}

Spawned Children::spawn(Assignment assignment) const {
  assignment.ledger_file = ledger_.file();
  assignment.card_use_file = card_use_file_.get();
  return spawn_child(program_, settings_, assignment);
}

Child::Child(Children& children, const Assignment& assignment, Events events)
    : children_(children),
      events_(std::move(events)),
      process_(children.spawn(assignment)),
      reader_(
          children.loop_, process_.channel.get(),
          [this](const Notice& notice, Descriptor /*socket*/) { events_.on_notice(notice); },
          [] {}) {
  children.running_[pid()] = this;
}

Child::~Child() {
  kill();
  if (!reaped_) children_.running_.erase(pid());
}

bool Child::send(const Notice& notice, int socket) const {
  return send_notice(process_.channel.get(), notice, socket);
}

void Child::ask_to_stop() const {
  if (!reaped_) ::kill(pid(), SIGTERM);
}

// With its process group, which holds any compiler that its driver started.
void Child::kill() const {
  if (!reaped_) ::kill(-pid(), SIGKILL);
}

}  // namespace gpud::core::server
