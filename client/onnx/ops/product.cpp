#include "ops/objections.hpp"
#include "translation.hpp"

namespace gpud::onnx {
namespace {

Value general_product(const Call& call) {
  const auto factor = [&](size_t input, const char* attribute) {
    if (call[input].rank() != 2) refuse("its factors must be matrices");
    // In 16 bits, a product could overflow before it is scaled down.
    const Value x = call.real("alpha", 1) == 1 ? call[input] : call[input].widened();
    return call.integer(attribute, 0) != 0 ? x.turned() : x;
  };
  const auto scaled = [&](const Value& x, const char* attribute) {
    const double scale = call.real(attribute, 1);
    return scale == 1 ? x : x.widened() * scale;
  };
  Value product = scaled(compute("matmul", {factor(0, "transA"), factor(1, "transB")}), "alpha");
  if (!call.has(2) || call.real("beta", 1) == 0) return product;
  return product + scaled(call[2], "beta").broadcast(product.shape());
}

Value einsum(const Call& call) {
  std::string equation = call.text("equation", "");
  equation.erase(std::remove(equation.begin(), equation.end(), ' '), equation.end());
  return compute("einsum:" + equation, call.inputs());
}

}  // namespace

Translations product_ops() {
  return {{"MatMul", "", [](const Call& call) { return compute("matmul", call.inputs()); }},
          {"Gemm", "alpha beta transA transB", general_product, takes_integers},
          {"Einsum", "equation", einsum}};
}

}  // namespace gpud::onnx
