#include "server/supervisor/compilation.hpp"

#include "protocol/wire/codec.hpp"
#include "server/process/frame_file.hpp"

namespace gpud::core::server {
namespace {

std::vector<Frame> alone(Frame frame) {
  std::vector<Frame> frames;
  frames.push_back(std::move(frame));
  return frames;
}

}  // namespace

CompilerRun::CompilerRun(Children& children, Assignment device, const Compile& request,
                         OnDone on_done)
    : settings_(children.settings()),
      on_done_(std::move(on_done)),
      file_(make_frame_file()),
      deadline_(children.loop()) {
  if (const auto* file = std::get_if<SourceFile>(&request.subject)) check_source_file(*file);
  write_frames(file_, alone(encode(request)));
  device.role = Role::compiler;
  child_.emplace(children, device,
                 Child::Events{[this](const Notice& notice) { hear(notice); },
                               [this](const std::string& how) { handle_exit(how); }});
  child_->send({Notice::Topic::compile}, file_.get());
  expect_end_within(settings_.probe_timeout, "load");
}

void CompilerRun::hear(const Notice& notice) {
  if (notice.topic == Notice::Topic::alive) expect_end_within(settings_.compile_timeout, "finish");
  if (notice.topic == Notice::Topic::failed) last_words_ = notice.reason;
  if (notice.topic == Notice::Topic::compiled) has_answered_ = true;
}

void CompilerRun::expect_end_within(Seconds time, const char* activity) {
  deadline_.start(time, [this, time, activity] {
    if (has_answered_) {
      handle_exit("hung as it exited");
    } else {
      end({ErrorKind::timeout,
           text("the compiler did not ", activity, " within ", time.count(), " s")});
    }
  });
}

void CompilerRun::handle_exit(const std::string& how) {
  std::vector<Frame> replies;
  try {
    if (!last_words_.empty()) fail(ErrorKind::unavailable, last_words_);
    if (!has_answered_) {
      fail(ErrorKind::internal, "the compiler ", how.empty() ? "stopped" : how,
           "; it crashed, or reached its limit of ", settings_.compile_memory_mib, " MiB");
    }
    replies = read_frames(file_);
  } catch (const Error& error) {
    end(error);
    return;
  }
  std::exchange(on_done_, {})(std::move(replies));
}

void CompilerRun::end(const Error& error) {
  log(LogLevel::warning, error.what());
  std::exchange(on_done_, {})(alone(encode(Result{0, true, error})));
}

}  // namespace gpud::core::server
