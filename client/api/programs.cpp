// Recording and replaying.

#include "client/api/boundary.hpp"
#include "client/recording.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_program {
  Program program;
};

gpud_status gpud_record_begin(gpud_session* session, const gpud_tensor* const* examples,
                              size_t count, gpud_tensor** placeholders) {
  return guard([&] {
    std::fill_n(required(placeholders, count, "placeholders"), count, nullptr);
    Session& target = *unwrap(session);
    const auto recording = std::make_shared<Recording>();
    std::vector<std::unique_ptr<gpud_tensor>> handles;
    for (const Tensor& example : unwrap(examples, count, "examples")) {
      require_session(example, target);
      handles.emplace_back(new gpud_tensor{recording->placeholder(example)});
    }
    target.begin_recording(recording);
    session->recording = recording;
    for (size_t i = 0; i < count; ++i) placeholders[i] = handles[i].release();
  });
}

gpud_status gpud_record_end(gpud_session* session, gpud_program** program) {
  if (!program) return guard([&] { unwrap(session)->end_recording()->finish(); });
  return create(program, [&] {
    const std::shared_ptr<Session>& target = unwrap(session);
    return Program(target, target->end_recording()->finish());
  });
}

gpud_status gpud_replay(const gpud_program* program, const gpud_tensor* const* arguments,
                        size_t count) {
  return guard(
      [&] { required(program, "program")->program.replay(unwrap(arguments, count, "arguments")); });
}

void gpud_program_free(gpud_program* program) {
  delete program;
}
