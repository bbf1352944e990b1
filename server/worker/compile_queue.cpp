#include "server/worker/compile_queue.hpp"

#include <utility>

namespace gpud::core::server {

CompileQueue::CompileQueue(Compilation::Rehearse rehearse, unsigned spare_threads)
    : rehearse_(std::move(rehearse)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {
  while (spare_threads_.size() < spare_threads)
    spare_threads_.emplace_back([this](const std::stop_token& stop) { serve_early(stop); });
}

void CompileQueue::add(std::shared_ptr<Compilation> compilation, std::weak_ptr<void> waiter,
                       std::function<void()> on_done) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) {
    return !entry.waiter.owner_before(waiter) && !waiter.owner_before(entry.waiter);
  });
  entries_.push_back({std::move(compilation), std::move(waiter), std::move(on_done)});
  added_.notify_all();
}

void CompileQueue::add_early(const std::vector<std::weak_ptr<Compilation>>& compilations) {
  if (compilations.empty() || spare_threads_.empty()) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(early_, [](const auto& compilation) { return compilation.expired(); });
  early_.insert(early_.end(), compilations.begin(), compilations.end());
  added_.notify_all();
}

template <class Item>
std::optional<Item> CompileQueue::wait_for(std::deque<Item>& items, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  added_.wait(lock, stop, [&] { return !items.empty(); });
  if (stop.stop_requested()) return std::nullopt;
  Item item = std::move(items.front());
  items.pop_front();
  return item;
}

bool CompileQueue::check_progress() {
  return has_moved_.exchange(false) || !is_compiling_;
}

void CompileQueue::serve(const std::stop_token& stop) {
  const Compilation::Rehearse rehearse = [this](const std::string& request) {
    is_compiling_ = false;
    return rehearse_(request);
  };
  while (const std::optional<Entry> entry = wait_for(entries_, stop)) {
    if (entry->waiter.expired()) continue;
    is_compiling_ = has_moved_ = true;
    entry->compilation->run(rehearse);
    is_compiling_ = false;
    entry->on_done();
  }
}

void CompileQueue::serve_early(const std::stop_token& stop) {
  while (const std::optional<std::weak_ptr<Compilation>> wanted = wait_for(early_, stop)) {
    if (const std::shared_ptr<Compilation> compilation = wanted->lock()) compilation->run({});
  }
}

}  // namespace gpud::core::server
