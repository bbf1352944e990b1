// Ops that are sent once, and run many times.
#pragma once

#include <gpud/session.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace gpud {

class Program {
 public:
  /// Records what `body(placeholders)` does, with one placeholder for each example.
  template <class Body>
  Program(const Session& session, const std::vector<Tensor>& examples, const Body& body) {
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
    handle_ = detail::create(gpud_program_free, gpud_record_end, session.get());
  }

  void replay(const std::vector<Tensor>& arguments) const {
    detail::check(
        gpud_replay(handle_.get(), detail::handles_of(arguments).data(), arguments.size()));
  }

 private:
  std::shared_ptr<gpud_program> handle_;
};

}  // namespace gpud
