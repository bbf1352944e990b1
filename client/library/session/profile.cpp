#include "client/library/session/profile.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>

namespace gpud::core::client {
namespace {

bool is_amount(double value) {
  return std::isfinite(value) && value >= 0;
}

bool is_known(DType dtype) {
  return static_cast<size_t>(dtype) < 64 && DTypeSet::all().contains(dtype);
}

bool is_known(Op op) {
  return static_cast<size_t>(op) < op_count() || op == Op::kernel;
}

bool is_well_formed(const ProfiledLaunch& launch) {
  for (const ProfiledOp& source : launch.ops) {
    if (!is_known(source.op)) return false;
  }
  for (const ProfiledTensor& tensor : launch.tensors) {
    if (!is_known(tensor.dtype)) return false;
  }
  return is_known(launch.main_op) && is_amount(launch.seconds) && is_amount(launch.noted) &&
         is_amount(launch.demand.operations) && is_amount(launch.demand.bytes) &&
         is_known(launch.demand.arithmetic);
}

[[noreturn]] void refuse_profile() {
  fail(ErrorKind::protocol, "the daemon sent a profile that is malformed or too long");
}

struct TableRow {
  std::string ops;
  uint64_t count = 0;
  double seconds = 0;
  const ProfiledLaunch* slowest = nullptr;
};

using TableRows = std::multimap<double, TableRow, std::greater<>>;

TableRows rows_by_time(const std::vector<ProfiledLaunch>& launches) {
  std::map<std::string, TableRow> sums;
  for (const ProfiledLaunch& launch : launches) {
    std::string ops = ops_text(launch.ops);
    TableRow& row = sums[ops + '\n' + launch.kernel];
    row.ops = std::move(ops);
    ++row.count;
    row.seconds += launch.seconds;
    if (!row.slowest || launch.seconds > row.slowest->seconds) row.slowest = &launch;
  }
  TableRows rows;
  for (const auto& sum : sums) rows.emplace(sum.second.seconds, sum.second);
  return rows;
}

}  // namespace

void check_part(const ProfilePart& part) {
  const auto is_span = [](const BusySpan& span) {
    return is_amount(span.begin) && is_amount(span.end - span.begin);
  };
  if (!is_amount(part.omitted.seconds) || !is_amount(part.clock) ||
      !std::all_of(part.spans.begin(), part.spans.end(), is_span) ||
      !std::all_of(part.launches.begin(), part.launches.end(), is_well_formed)) {
    refuse_profile();
  }
}

std::string ops_text(const std::vector<ProfiledOp>& ops) {
  std::vector<size_t> counts(op_count() + 1);  // the last is for users' kernels
  const auto count_of = [&](Op op) -> size_t& {
    return counts[std::min(static_cast<size_t>(op), op_count())];
  };
  for (const ProfiledOp& source : ops) ++count_of(source.op);
  std::string list;
  for (const ProfiledOp& source : ops) {
    const size_t count = std::exchange(count_of(source.op), 0);
    if (count == 0) continue;
    list += list.empty() ? "" : ", ";
    list += info(source.op).name;
    if (count > 1) list += text(" x", count);
  }
  return list;
}

void Profile::add(ProfilePart& part) {
  check_part(part);
  for (const ProfiledLaunch& launch : part.launches) size_ += size_of(launch);
  // A daemon measures the same launches by its own word size, which may be half of ours.
  if (size_ > 2 * max_profile_size) refuse_profile();
  for (ProfiledLaunch& launch : part.launches) launches_.push_back(std::move(launch));
  omitted_ = part.omitted;
}

std::string Profile::table() const {
  const TableRows rows = rows_by_time(launches_);
  double total = omitted_.seconds;
  std::string kernel_heading = "kernel";
  std::string shape_heading = "slowest shape";
  const auto widen = [](std::string& cell, size_t width) {
    cell.resize(std::max(cell.size(), width), ' ');
    return cell;
  };
  for (const auto& [seconds, row] : rows) {
    total += seconds;
    widen(kernel_heading, row.slowest->kernel.size());
    widen(shape_heading, text(row.slowest->shape).size());
  }

  std::ostringstream out;
  out.imbue(std::locale::classic());
  const auto put_figures = [&](double seconds, uint64_t count) {
    out << '\n'
        << std::fixed << std::setprecision(3) << std::setw(10) << seconds * 1e3
        << std::setprecision(1) << std::setw(7) << (total > 0 ? 100 * seconds / total : 0.0) << '%'
        << std::setw(10) << count << "  ";
  };
  out << "        ms   share  launches  " << kernel_heading << "  " << shape_heading << "  ops";
  for (const auto& [seconds, row] : rows) {
    std::string kernel = row.slowest->kernel;
    std::string shape = text(row.slowest->shape);
    put_figures(seconds, row.count);
    out << widen(kernel, kernel_heading.size()) << "  " << widen(shape, shape_heading.size())
        << "  " << row.ops;
  }
  if (omitted_.count > 0) {
    put_figures(omitted_.seconds, omitted_.count);
    out << "left out, since the profile was full";
  }
  put_figures(total, launches_.size() + omitted_.count);
  out << "in all";
  return out.str();
}

}  // namespace gpud::core::client
