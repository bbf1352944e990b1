#pragma once

#include <gpud/gpud.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace gpud::ggml {

/// A view of one of ggml's buffers.
struct Place {
  const Tensor* memory;  // null if the script will not be run
  DType dtype;
  uint64_t offset;
  Shape shape, strides;

  Tensor tensor() const { return memory->as_strided(dtype, offset, shape, strides); }
  bool operator==(const Place& other) const;
};

/// One call of the library. Its result has the instruction's own position.
struct Instruction {
  enum class Kind : uint8_t {
    place,
    scalar,
    table,
    apply,
    apply_into,
    reshape,
    permute,
    slice,
    expand,
    squeeze
  };

  Kind kind;
  std::vector<uint32_t> inputs;  // apply_into has its output last
  Shape numbers;                 // of a view; or which place
  std::vector<float> reals;
  std::string op;
  std::vector<Attribute> attributes;

  bool operator==(const Instruction& other) const;
};

class Script;

/// A tensor or scalar in a script. The views are Tensor's.
struct Value {
  Value reshape(Shape shape) const { return view(Instruction::Kind::reshape, std::move(shape)); }
  Value permute(Shape axes) const { return view(Instruction::Kind::permute, std::move(axes)); }
  Value expand_dims(int64_t axis) const { return view(Instruction::Kind::expand, {axis}); }
  Value squeeze(int64_t axis) const { return view(Instruction::Kind::squeeze, {axis}); }
  Value slice(int64_t axis, int64_t start, int64_t stop, int64_t step = 1) const {
    return view(Instruction::Kind::slice, {axis, start, stop, step});
  }
  Value view(Instruction::Kind kind, Shape numbers) const;

  /// Converted or dequantized, unless it has that dtype.
  Value as(DType wanted) const;

  /// A scalar of the same script.
  Value scalar(float number) const;

  Script* script;
  uint32_t position;
  DType dtype;
  bool is_computed;  // and so it cannot change, as a place can
};

/// The result's dtype is the attribute of that name, or else the first input's.
Value call(std::string op, const std::vector<Value>& inputs,
           std::vector<Attribute> attributes = {});
void call_into(const Value& output, std::string op, const std::vector<Value>& inputs,
               std::vector<Attribute> attributes = {});

// clang-format off
inline Value operator+(const Value& a, const Value& b) { return call("add", {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return call("subtract", {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return call("multiply", {a, b}); }
inline Value operator/(const Value& a, const Value& b) { return call("divide", {a, b}); }
inline Value operator+(const Value& a, float b) { return b == 0 ? a : a + a.scalar(b); }
inline Value operator*(const Value& a, float b) { return b == 1 ? a : a * a.scalar(b); }
// clang-format on

/// Calls of the library that have not been made. Graphs that differ only in where their tensors
/// lie, or in extents that no view names, have equal instructions.
class Script {
 public:
  Script() = default;
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  Value place(Place where);

  /// A vector of f32.
  Value table(std::vector<float> values);

  Value add(Instruction instruction, DType dtype, bool is_computed);

  /// An equal instruction's result, if one was added this way.
  Value add_once(Instruction instruction, DType dtype);

  /// Makes the calls, with a tensor for each place.
  void run(const Session& session, const std::vector<Tensor>& tensors) const;

  /// Throws what the library would. It sends nothing; `any` is a tensor of at least one element of
  /// every dtype.
  void rehearse(const Session& session, const Tensor& any) const;

  std::vector<Instruction> instructions;
  std::vector<Place> places;

 private:
  void execute(const std::function<Tensor(const Instruction&)>& make_input, bool writes) const;

  std::vector<uint32_t> shared_;
};

}  // namespace gpud::ggml
