// Ops that are sent once, and run many times.
#pragma once

#include <gpud/session.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace gpud {

/// Lets recordings of the same structure share a program on the daemon.
class ProgramCache {
 public:
  explicit ProgramCache(Session session)
      : session_(std::move(session)),
        handle_(detail::create(gpud_program_cache_free, gpud_program_cache_open, session_.get())) {}

  gpud_program_cache* get() const { return handle_.get(); }
  const Session& session() const { return session_; }

  void share_across_shapes() const { detail::check(gpud_program_cache_share_across_shapes(get())); }

  void forget(const Tensor& memory) const {
    detail::check(gpud_program_cache_forget(get(), memory.get()));
  }
  void clear() const { detail::check(gpud_program_cache_forget(get(), nullptr)); }

 private:
  Session session_;
  std::shared_ptr<gpud_program_cache> handle_;
};

class Program {
 public:
  /// Records what `body(placeholders)` does, with one placeholder for each example.
  template <class Body>
  Program(const Session& session, const std::vector<Tensor>& examples, const Body& body) {
    record(session, examples, body);
    handle_ = detail::create(gpud_program_free, gpud_record_end, session.get());
  }

  template <class Body>
  Program(const ProgramCache& cache, const std::vector<Tensor>& examples, const Body& body) {
    record(cache.session(), examples, body);
    handle_ = detail::create(gpud_program_free, gpud_record_end_cached, cache.session().get(),
                             cache.get());
  }

  void replay(const std::vector<Tensor>& arguments) const {
    detail::check(
        gpud_replay(handle_.get(), detail::handles_of(arguments).data(), arguments.size()));
  }

  void reserve(const std::vector<Tensor>& arguments) const {
    detail::check(
        gpud_reserve(handle_.get(), detail::handles_of(arguments).data(), arguments.size()));
  }

  /// If the ticket fails, the replay has not run.
  Ticket reserve_and_replay(const std::vector<Tensor>& arguments) const {
    return Ticket(detail::create(gpud_ticket_free, gpud_reserve_begin, handle_.get(),
                                 detail::handles_of(arguments).data(), arguments.size(), 1));
  }

  uint64_t reservation_key(const std::vector<Tensor>& arguments) const {
    uint64_t key = 0;
    detail::check(gpud_reservation_key(handle_.get(), detail::handles_of(arguments).data(),
                                       arguments.size(), &key));
    return key;
  }

 private:
  /// Leaves the recording in progress, unless it throws.
  template <class Body>
  static void record(const Session& session, const std::vector<Tensor>& examples,
                     const Body& body) {
    std::vector<gpud_tensor*> handles(examples.size());
    detail::check(gpud_record_begin(session.get(), detail::handles_of(examples).data(),
                                    examples.size(), handles.data()));
    try {
      std::vector<Tensor> placeholders;
      placeholders.reserve(handles.size());
      for (gpud_tensor* handle : handles) {
        placeholders.emplace_back(std::shared_ptr<gpud_tensor>(handle, gpud_tensor_free));
      }
      body(std::as_const(placeholders));
      placeholders.clear();
      detail::check(gpud_record_check(session.get()));
    } catch (...) {
      gpud_record_end(session.get(), nullptr);
      throw;
    }
  }

  std::shared_ptr<gpud_program> handle_;
};

}  // namespace gpud
