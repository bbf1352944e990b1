// Recording and replaying.

#include "client/library/api/boundary.hpp"
#include "client/library/session/program.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_program {
  Program program;
};

struct gpud_program_cache {
  ProgramCache cache;
};

namespace {

std::shared_ptr<Tracer> recording_of(const gpud_session* session) {
  std::shared_ptr<Tracer> recording = unwrap(session)->recording();
  if (!recording) fail(ErrorKind::invalid, "no program is being recorded");
  return recording;
}

const Program& program_of(const gpud_program* handle) {
  return required(handle, "program")->program;
}

ProgramCache& cache_of(gpud_program_cache* handle) {
  required(handle, "cache")->cache.session().fork_guard().require_own();
  return handle->cache;
}

}  // namespace

gpud_status gpud_record_begin(gpud_session* session, const gpud_tensor* const* examples,
                              size_t count, gpud_tensor** placeholders) {
  return guard([&] {
    std::fill_n(required(placeholders, count, "placeholders"), count, nullptr);
    Session& target = *unwrap(session);
    const auto recording = std::make_shared<Tracer>();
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

gpud_status gpud_record_argument(gpud_session* session, const gpud_tensor* example,
                                 gpud_tensor** placeholder) {
  return create(placeholder, [&] {
    require_session(unwrap(example), *unwrap(session));
    return recording_of(session)->placeholder(unwrap(example));
  });
}

gpud_status gpud_record_check(gpud_session* session) {
  return guard([&] { recording_of(session)->require_nothing_kept(); });
}

gpud_status gpud_record_end(gpud_session* session, gpud_program** program) {
  if (!program) return guard([&] { unwrap(session)->end_recording()->finish(); });
  return create(program, [&] {
    const std::shared_ptr<Session>& target = unwrap(session);
    return Program(target, target->end_recording()->finish(), nullptr);
  });
}

gpud_status gpud_record_end_cached(gpud_session* session, gpud_program_cache* cache,
                                   gpud_program** program) {
  return create(program, [&] {
    const std::shared_ptr<Session>& target = unwrap(session);
    Recorded recorded = target->end_recording()->finish();
    return Program(target, std::move(recorded), &cache_of(cache));
  });
}

gpud_status gpud_replay(const gpud_program* program, const gpud_tensor* const* arguments,
                        size_t count) {
  return guard([&] { program_of(program).replay(unwrap(arguments, count, "arguments")); });
}

gpud_status gpud_reserve_begin(const gpud_program* program, const gpud_tensor* const* arguments,
                               size_t count, int runs, gpud_ticket** ticket) {
  return create(ticket, [&] {
    return program_of(program).begin_reserve(unwrap(arguments, count, "arguments"), runs != 0);
  });
}

gpud_status gpud_reserve(const gpud_program* program, const gpud_tensor* const* arguments,
                         size_t count) {
  return guard([&] {
    program_of(program).begin_reserve(unwrap(arguments, count, "arguments"), false).wait();
  });
}

gpud_status gpud_reservation_key(const gpud_program* program, const gpud_tensor* const* arguments,
                                 size_t count, uint64_t* key) {
  return guard([&] {
    *required(key, "key") =
        program_of(program).reservation_key(unwrap(arguments, count, "arguments"));
  });
}

int gpud_program_writes(const gpud_program* program, size_t argument) {
  return program && program->program.writes(argument) ? 1 : 0;
}

void gpud_program_free(gpud_program* program) {
  if (program) destroy(program, program->program.session());
}

gpud_status gpud_program_cache_open(gpud_session* session, gpud_program_cache** cache) {
  return create(cache, [&] { return ProgramCache(unwrap(session)); });
}

gpud_status gpud_program_cache_share_across_shapes(gpud_program_cache* cache) {
  return guard([&] { cache_of(cache).share_across_shapes(); });
}

gpud_status gpud_program_cache_forget(gpud_program_cache* cache, const gpud_tensor* tensor) {
  return guard([&] {
    if (tensor) {
      require_not_scalar(unwrap(tensor));
      require_not_traced(unwrap(tensor));
    }
    cache_of(cache).forget(tensor ? unwrap(tensor).buffer : nullptr);
  });
}

void gpud_program_cache_free(gpud_program_cache* cache) {
  if (cache) destroy(cache, cache->cache.session());
}
