#include "kernels/assembly/attention_source.hpp"

#include <embedded_sources.hpp>

namespace gpud::core::kernels {
namespace {

/// Names the macros of skeletons/packs.cl that suit a dtype.
void define_packs(SourceWriter& writer, std::string_view name, DType dtype) {
  const bool has_blocks = is_quantized(dtype);
  writer.define("FETCH_", name, "(held, start, pack) FETCH_",
                has_blocks ? text("BLOCKS(", dtype, ", ", info(dtype).block_length, ", ",
                                  size_of(dtype) / unit_of(dtype), ", ")
                           : text(dtype, "("),
                "held, start, pack)");
  writer.define("UNPACK_", name, "(held, e) UNPACK_",
                has_blocks ? text("BLOCKS(", dtype, ", ") : text(dtype, "("), "held, e)");
}

void define_mask(SourceWriter& writer, DType dtype) {
  writer.define("MASK_WIDTH ", width(dtype));
  writer.define("LOAD_MASK(index) LOAD", width(dtype), "(", Attention::mask_slot, ", index)");
  if (dtype == DType::boolean) {
    writer.define("MASKED(score, bits) ((bits) != 0u ? (score) : HIDDEN)");
  } else {
    writer.define("MASKED(score, bits) ((score) + decode_", dtype, "(bits))");
    define_packs(writer, "MASK", dtype);
  }
}

}  // namespace

void add_heads(SourceWriter& writer) {
  const HeadLayout& head = writer.variant.head;
  const std::vector<DType>& dtypes = writer.variant.dtypes;
  writer.define("KEY_FEATURES ", head.key_features);
  writer.define("VALUE_FEATURES ", head.value_features);
  writer.define("IS_MASKED ", head.is_masked);
  writer.define("IS_STRIPED ", head.is_striped);
  if (head.cap_bits != 0) {
    writer.define("CAP FLOAT_OF_BITS(", head.cap_bits, "u)");
    writer.define("TANH ", writer.function_for(Op::tanh, DType::f32));
  }
  writer.define("MIXES_HEADS ", head.mixes_heads);
  writer.define("STORE_RESULT(index, value) STORE", width(dtypes[0]), "(0, index, encode_",
                dtypes[0], "(value))");
  writer.define("QUERY_WIDTH ", width(dtypes[1]));
  writer.define("LOAD_QUERY(index) ", element_of(1, dtypes[1], DType::f32, "index"));
  writer.define("KEYS_ARE_F16 ", dtypes[2] == DType::f16);
  writer.define("MASK_IS_F16 ", head.is_masked && dtypes[Attention::mask_slot] == DType::f16);
  define_packs(writer, "KEYS", dtypes[2]);
  define_packs(writer, "VALUES", dtypes[3]);
  if (head.is_masked) define_mask(writer, dtypes[Attention::mask_slot]);
  writer.add_blocks();
  writer.line(embedded::packs, embedded::heads);
}

}  // namespace gpud::core::kernels
