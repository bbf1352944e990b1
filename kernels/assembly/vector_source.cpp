#include "kernels/assembly/vector_source.hpp"

#include <embedded_sources.hpp>

#include <map>

#include "kernels/assembly/formula_source.hpp"

namespace gpud::core::kernels {
namespace {

/// Undefines each macro that `source` defines, so that the next part can define it otherwise.
std::string undefinitions(std::string_view source) {
  constexpr std::string_view directive = "#define ";
  std::string all;
  for (size_t at = source.find(directive); at != std::string_view::npos;
       at = source.find(directive, at)) {
    at += directive.size();
    all += text("#undef ", source.substr(at, source.find_first_of(" (\n", at) - at), '\n');
  }
  return all;
}

/// The lanes' sums meet in local memory. Parts with one accumulator type take turns in one array.
void define_share_arrays(SourceWriter& writer) {
  std::map<std::string_view, int> team_rows;
  for (const Part& part : writer.variant.parts) {
    if (part.is_in_subgroup) continue;
    int& most = team_rows[value_type(accumulator_of(part.dtype))];
    most = std::max(most, part.along_k ? writer.variant.items : part.pack);
  }
  std::string arrays;
  for (const auto& [type, rows] : team_rows)
    arrays += text(" SHARED(", type, ", shares_", type, ", GROUP_SIZE * ", rows, ")");
  writer.define("SHARE_ARRAYS", arrays);
}

void define_factor(SourceWriter& writer, std::string_view name, size_t slot, DType accumulator) {
  const DType dtype = writer.variant.dtypes[slot];
  writer.define(name, "_ELEMENT(index) ", element_of(slot, dtype, accumulator, "index"));
  writer.define(name, "_VALUE(bits) decode_", dtype, "(bits)");
}

void add_matvec(SourceWriter& writer, const Part& part) {
  const Variant& variant = writer.variant;
  const DType accumulator = accumulator_of(part.dtype);
  writer.define("MATRIX ", int{part.matrix});
  writer.define("ALONG_K ", part.along_k);
  writer.define("PACK ", part.pack);
  writer.define("VECTOR_PACK ", part.vector_pack);
  define_factor(writer, "MATRIX", part.matrix, accumulator);
  if (variant.before.empty()) define_factor(writer, "VECTOR", vector_slot, accumulator);
  if (part.matrix == 1 && variant.dtypes[0] == accumulator)
    writer.define("EARLIER_SUM ", element_of(0, accumulator, accumulator, "PLACE_OF(0)"));
  writer.line(embedded::matvec);
}

void add_part(SourceWriter& writer, size_t number) {
  const Part& part = writer.variant.parts[number];
  if (part.is_chained) writer.line("GLOBAL_BARRIER();");
  const size_t start = writer.source.size();
  const std::string_view type = value_type(accumulator_of(part.dtype));
  writer.define("PART ", number);
  writer.define("T ", type);
  writer.define("shares shares_", type);
  writer.define("APPLY_AFTER APPLY_AFTER_", number);
  writer.define("STEPS ", part.steps);
  writer.define("IS_IN_SUBGROUP ", part.is_in_subgroup);
  writer.define("LANES_IN_STEP ", part.along_k ? writer.variant.subgroup_size : 1);
  writer.define("ADD_UP_LANES ADD_UP_IN_", part.is_in_subgroup ? "SUBGROUP" : "GROUP");
  if (writer.variant.skeleton == Skeleton::matvec) {
    add_matvec(writer, part);
  } else {
    define_format(writer, part.matrix);
    if (part.choice != 0) writer.line("CHOOSE_MATRIX(", int{part.choice}, ")");
    writer.define("WORDS ", part.pack);
    writer.line(writer.variant.rounds_vector ? embedded::rounded_product : embedded::block_product);
  }
  writer.line(undefinitions(std::string_view(writer.source).substr(start)));
}

}  // namespace

void add_vector_products(SourceWriter& writer) {
  const Variant& variant = writer.variant;
  const bool has_blocks = variant.skeleton == Skeleton::block_product;
  if (has_blocks) writer.add_blocks();
  for (size_t number = 0; const Part& part : variant.parts) {
    define_after(writer, text("APPLY_AFTER_", number++), part.after, accumulator_of(part.dtype));
  }
  writer.define("ROW_AXIS ", variant.rank - (has_blocks ? 3 : 2));
  writer.define("PART_COUNT ", variant.parts.size());
  define_share_arrays(writer);
  writer.line(embedded::lanes);
  if (!variant.before.empty()) {
    define_before(writer, DType::f32);
    writer.define("STAGED_LENGTH ", variant.staged_length);
    writer.define("STAGED_ITEMS ", variant.staged_items);
    writer.line(variant.rounds_vector ? embedded::staged_bytes : embedded::staged_floats,
                embedded::staging);
  }
  writer.line(embedded::vectors);
  for (size_t number = 0; number < variant.parts.size(); ++number) add_part(writer, number);
  writer.line("END_KERNEL");
}

void define_format(SourceWriter& writer, size_t slot) {
  const DType dtype = writer.variant.dtypes[slot];
  writer.define("MATRIX ", slot);
  writer.define("BLOCK_LENGTH ", info(dtype).block_length);
  writer.define("BLOCK_UNITS ", size_of(dtype) / unit_of(dtype));
  writer.define("FORMAT(part) ", dtype, "_##part");
}

}  // namespace gpud::core::kernels
