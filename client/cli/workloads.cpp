#include "workloads.hpp"

#include <charconv>
#include <map>

#include "reference/blocks.hpp"
#include "reference/functions.hpp"
#include "terminal.hpp"

namespace gpuctl {
namespace {

using gpud::Shape;

/// So that no count of elements or bytes overflows.
constexpr double most_points = 0x1p56;

std::vector<Shape> sweep_of(int64_t first, int64_t last, int64_t factor, Shape (*shape)(int64_t)) {
  std::vector<Shape> shapes;
  for (int64_t size = first; size <= last; size *= factor) shapes.push_back(shape(size));
  return shapes;
}

void add_products(std::map<std::string, Workload>& table) {
  table["matmul"] = {
      "mnk", {"mk", "kn"}, "mn",
      "mn",  "",           2,
      "mnk", true,         sweep_of(64, 4096, 2, [](int64_t n) { return Shape{n, n, n}; })};
  table["scaled_dot_product_attention"] = {
      "hld",
      {"hLd", "hld", "hld"},
      "hL",
      "hL",
      "",
      4,
      "hLld",
      true,
      sweep_of(64, 4096, 2, [](int64_t n) { return Shape{16, n, 128}; })};
  table["conv1d"] = {"ncl",
                     {"ncl", "Cc3"},
                     "nC",
                     "nC",
                     "l",
                     2,
                     "nCcl3",
                     true,
                     sweep_of(256, 65536, 4, [](int64_t n) { return Shape{1, 64, n}; })};
  table["conv2d"] = {"nchw",
                     {"nchw", "Cc33"},
                     "nC",
                     "nC",
                     "hw",
                     2,
                     "nCchw33",
                     true,
                     sweep_of(16, 512, 2, [](int64_t n) { return Shape{1, 64, n, n}; })};
  table["quantized_matmul"] = table["matmul"];
  table["quantized_matmul"].inputs = {"mk", "nk"};
  table["quantized_matmul"].sweep =
      sweep_of(1, 512, 8, [](int64_t m) { return Shape{m, 4096, 4096}; });
  for (const char* op : {"matmul", "quantized_matmul", "conv1d", "conv2d"})
    table[op].has_weights = true;
}

std::map<std::string, Workload> make_workloads() {
  std::map<std::string, Workload> table;
  const auto lengths = sweep_of(1 << 10, 1 << 26, 16, [](int64_t n) { return Shape{n}; });
  for (const gpud::reference::Function& function : gpud::reference::all_functions()) {
    table[function.name] = {
        "n", std::vector<std::string>(function.arity, "n"), "n", "n", "", 1, "n", false, lengths};
  }
  table["copy"] = table["negative"];

  const auto rows = sweep_of(1, 1 << 16, 16, [](int64_t n) { return Shape{n, 1024}; });
  const std::map<std::string, double> row_ops{
      {"sum", 1},     {"min", 1},         {"max", 1},        {"mean", 1},
      {"var", 4},     {"argmin", 1},      {"argmax", 1},     {"cumulative_sum", 1},
      {"softmax", 5}, {"log_softmax", 5}, {"layer_norm", 6}, {"rms_norm", 3}};
  for (const auto& [op, work] : row_ops)
    table[op] = {"rc", {"rc"}, "r", "r", "", work, "rc", false, rows, {{"axis", -1}}};

  add_products(table);
  for (const char* op : {"max_pool2d", "avg_pool2d"}) {
    table[op] = {"nchw",
                 {"nchw"},
                 "nc",
                 "nc",
                 "hw",
                 1,
                 "nchw",
                 false,
                 table["conv2d"].sweep,
                 {{"kernel_size", 2}}};
  }
  return table;
}

const std::map<std::string, Workload>& all_workloads() {
  static const std::map<std::string, Workload> table = make_workloads();
  return table;
}

int64_t values_in(gpud::DType dtype) {
  return gpud::reference::has_blocks(dtype) ? gpud::reference::values_in_block(dtype) : 1;
}

/// Of all inputs but the last so many.
double input_bytes(const Job& job, size_t left_out) {
  const std::vector<Shape> shapes = job.input_shapes();
  double bytes = 0;
  for (size_t i = 0; i + left_out < shapes.size(); ++i) {
    bytes += static_cast<double>(gpud::reference::count_of(shapes[i])) *
             static_cast<double>(gpud::size_of(job.dtype_of_input(i)));
  }
  return bytes;
}

double product_of(const Job& job, const std::string& axes) {
  double product = 1;
  for (const char axis : axes) product *= static_cast<double>(job.extent(axis));
  return product;
}

}  // namespace

bool has_workload(const std::string& op) {
  return all_workloads().contains(op);
}

const Workload& workload_of(const std::string& op) {
  if (has_workload(op)) return all_workloads().at(op);
  std::vector<std::string> names;
  for (const auto& [name, workload] : all_workloads()) names.push_back(name);
  throw gpud::Error(GPUD_ERROR_INVALID,
                    "'" + op + "' has no standard shapes; these do: " + join(names, ", "));
}

Shape parse_shape(const std::string& op, const std::string& text) {
  const std::string& axes = workload_of(op).axes;
  const auto refuse = [&](const std::string& why) {
    return gpud::Error(GPUD_ERROR_INVALID, "the shape '" + text + "' " + why);
  };
  Shape shape;
  double points = 1;
  for (const char *at = text.data(), *end = at + text.size(); at <= end; ++at) {
    at = std::from_chars(at, end, shape.emplace_back()).ptr;
    if (shape.back() < 1 || (at != end && *at != 'x'))
      throw refuse("is not whole numbers from 1, with x between them");
    points *= static_cast<double>(shape.back());
  }
  if (points > most_points) throw refuse("is too large");
  if (axes.size() == 1) return {gpud::reference::count_of(shape)};
  if (shape.size() == axes.size()) return shape;
  std::vector<std::string> letters;
  for (const char axis : axes) letters.push_back({static_cast<char>(std::toupper(axis))});
  throw refuse("does not suit " + op + ", which takes " + join(letters, "x"));
}

std::string format_shape(const Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return join(extents, "x");
}

int64_t Job::extent(char axis) const {
  if (std::isdigit(axis)) return axis - '0';
  return shape.at(workload().axes.find(static_cast<char>(std::tolower(axis))));
}

std::vector<Shape> Job::input_shapes() const {
  std::vector<Shape> shapes;
  for (const std::string& axes : workload().inputs) {
    Shape& extents = shapes.emplace_back();
    for (const char axis : axes) extents.push_back(extent(axis));
    extents.back() /= values_in(dtype_of_input(shapes.size() - 1));
  }
  return shapes;
}

double Job::operations() const {
  return workload().work * product_of(*this, workload().counted);
}

std::vector<gpud::Attribute> Job::attributes() const {
  std::vector<gpud::Attribute> all = workload().attributes;
  if (is_fast) all.emplace_back("fast", true);
  return all;
}

gpud::DType Job::dtype_of_input(size_t input) const {
  return input == 0 && gpud::reference::has_blocks(dtype) ? gpud::DType::f32 : dtype;
}

// Other ops have no matrix units, and 16-bit floats are f32 to them.
gpud::DType Job::arithmetic() const {
  const gpud::DType given = dtype_of_input(0);
  if (is_fast && given == gpud::DType::f32) return gpud::DType::f16;
  const bool has_own = workload().is_product || gpud::size_of(given) == 8;
  return has_own && given != gpud::DType::boolean ? given : gpud::DType::f32;
}

double Job::uploaded_bytes() const {
  return input_bytes(*this, resident_inputs());
}

double Job::output_bytes() const {
  return std::max(product_of(*this, workload().output), product_of(*this, workload().inputs[0])) *
         static_cast<double>(gpud::size_of(dtype_of_input(0)));
}

double Job::bytes() const {
  return input_bytes(*this, 0) + output_bytes();
}

}  // namespace gpuctl
