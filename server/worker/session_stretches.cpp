// How a session takes a batch's ops as graphs.
//
// A stretch is all or nothing, until it starts. If it is refused, for a bad command or for want of
// memory, ever shorter ones are tried. So the command that fails is found, and fails alone.

#include "server/worker/commands.hpp"
#include "server/worker/session.hpp"

namespace gpud::core::server {

std::optional<Progress> Session::begin_stretch(Turn& turn) {
  const Command& command = commands()[position_];
  const bool may_start =
      is_op(command) || (std::holds_alternative<Allocate>(command) &&
                         position_ >= end_of_singles_ && !is_small_upload(position_));
  if (!may_start || mailbox_.is_cancelled(*delivery_)) return std::nullopt;
  try {
    if (!gather_stretch(turn)) return Progress::out_of_time;
    if (!stretch_.has_ops()) {
      end_of_singles_ = end_of_stretch_;
      reach_ = std::min(2 * reach_, max_batch_commands);
      return std::nullopt;
    }
    stretch_.finish();
    if (!runtime_.prepare(stretch_, turn)) return Progress::out_of_time;
  } catch (const std::exception& exception) {
    if (to_error(exception).kind() == ErrorKind::state_lost) throw;
    reach_ = std::max<size_t>((end_of_stretch_ - position_) / 2, 1);
    if (end_of_stretch_ > position_ + 1) return Progress::done;
    fail_command(command);
    ++position_;
    return Progress::done;
  }
  reach_ = std::min(2 * reach_, max_batch_commands);
  // The CPU would keep this thread from the uploads that follow.
  if (info_.kind != DeviceKind::cpu) turn.make_room_for_plan(runtime_.prepared_seconds());
  runtime_.start(stretch_);
  is_in_stretch_ = true;
  return Progress::done;
}

/// False if the turn ends first. Where a stretch ends never depends on that, since fusion can
/// change the order of a sum.
bool Session::gather_stretch(Turn& turn) {
  stretch_.clear();
  const size_t end = std::min(commands().size(), position_ + reach_);
  for (size_t& at = end_of_stretch_ = position_; at < end; ++at) {
    if (is_uploaded_[at]) continue;
    const Command& command = commands()[at];
    const bool is_early =
        is_small_upload(at) && stretch_.is_apart_from(std::get<Allocate>(command).buffer);
    if (is_early && !turn.admit(seconds_to_move(std::get<Allocate>(command).size, false)))
      return false;
    try {
      if (is_early) {
        upload_early(at);
      } else if (!stretch_.add(command, number_of(at))) {
        break;
      }
    } catch (const std::exception& exception) {
      if (at == position_ || to_error(exception).kind() == ErrorKind::state_lost) throw;
      break;
    }
  }
  return true;
}

bool Session::is_small_upload(size_t position) const {
  const auto* allocation = std::get_if<Allocate>(&commands()[position]);
  if (allocation == nullptr || position + 1 == commands().size()) return false;
  const auto* write = std::get_if<Write>(&commands()[position + 1]);
  return write != nullptr && write->buffer == allocation->buffer && write->offset == 0 &&
         write->size == allocation->size && write->size < transfer_chunk_size;
}

/// A new tensor has nothing to do with the ops before it, so it need not end their stretch.
void Session::upload_early(size_t position) {
  const auto& upload = std::get<Write>(commands()[position + 1]);
  buffers_.allocate(std::get<Allocate>(commands()[position]));
  try {
    write(commands()[position + 1]);
  } catch (const std::exception&) {
    buffers_.release(upload.buffer);
    throw;
  }
  payload_used_ += upload.size;
  is_uploaded_[position] = is_uploaded_[position + 1] = true;
}

Progress Session::advance_stretch(Turn& turn) {
  if (mailbox_.is_cancelled(*delivery_)) {
    runtime_.stop(cancellation());
  } else if (const Progress progress = runtime_.advance(turn); progress != Progress::done) {
    return progress;
  }
  for (const BufferId buffer : stretch_.releases) {
    buffers_.release(buffer);
    runtime_.failures.forget(buffer);
  }
  is_in_stretch_ = false;
  position_ = end_of_stretch_;
  return Progress::done;
}

}  // namespace gpud::core::server
