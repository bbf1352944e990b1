#include "kernels/assembly/assembler.hpp"

#include <embedded_sources.hpp>

#include <algorithm>

#include "kernels/assembly/expression_source.hpp"
#include "kernels/assembly/tiles.hpp"

namespace gpud::core::kernels {
namespace {

class Assembler : SourceWriter {
 public:
  Assembler(const Variant& kernel, const Target& target)
      : SourceWriter(kernel, target.api), target_(target) {}

  std::string assemble() {
    if (target_.api == Api::vulkan) line("#version 450");
    define_environment();
    if (variant.tile.threads > 0) define_tile();
    line(prelude(), embedded::scalars, embedded::indexing);
    switch (variant.skeleton) {
      case Skeleton::map:
        define_expression(*this);
        line(embedded::map);
        break;
      case Skeleton::realign:
        line(embedded::realign);
        break;
      case Skeleton::rows:
        define_expression(*this);
        define("T ", value_type(accumulator_of(output())));
        line(embedded::lanes, embedded::rows);
        break;
      case Skeleton::reduce:
        add_reduce();
        break;
      case Skeleton::pick:
        add_pick();
        break;
      case Skeleton::matmul:
        add_matmul();
        break;
      case Skeleton::matvec:
        add_matvec();
        break;
      case Skeleton::attention:
        line(embedded::heads);
        add_engine(embedded::ptx_attention, embedded::group_attention);
        break;
      case Skeleton::decode:
        add_blocks();
        line(embedded::decode);
        break;
      case Skeleton::block_product:
        add_blocks();
        define("WORDS ", variant.pack);
        line(embedded::block_product);
        break;
    }
    return source;
  }

 private:
  std::string_view prelude() const {
    if (target_.api == Api::cuda) return embedded::cuda;
    return target_.api == Api::opencl ? embedded::opencl : embedded::vulkan;
  }

  DType output() const { return variant.dtypes[0]; }

  bool computes_with(DType dtype) const {
    const auto in_step = [&](const auto& step) { return std::get<DType>(step) == dtype; };
    return !variant.copies_bits() && (std::ranges::count(variant.dtypes, dtype) > 0 ||
                                      std::ranges::count(variant.constants, dtype) > 0 ||
                                      std::ranges::any_of(variant.steps, in_step));
  }

  /// What the prelude needs to know.
  void define_environment() {
    const size_t operand_count = variant.dtypes.size() + variant.counters;
    define("GROUP_SIZE ", variant.group_size);
    define("ITEMS ", variant.items);
    define("IS_LIGHT_ROW ", variant.skeleton == Skeleton::rows &&
                                variant.items * size_of(accumulator_of(output())) <= 64);
    define("HAS_F64 ", computes_with(DType::f64));
    define("HAS_I64 ", computes_with(DType::i64));
    define("NARROW_STORAGE ", target_.narrow_storage);
    define("BINDING_ALIGNMENT ", binding_alignment);
    define("RANK ", variant.rank);
    define("OPERAND_COUNT ", operand_count);
    define("OWN_PARAMETERS ", own_parameter_count);
    define("MAX_PUSHED_PARAMETERS ", max_pushed_parameters);
    define("PARAMETER_COUNT ", own_parameter_count + variant.rank +
                                   operand_count * (variant.rank + 1) +
                                   2 * variant.constants.size());
    std::string inputs;
    for (size_t slot = 1; slot < variant.dtypes.size(); ++slot) {
      inputs += text(" EACH(", slot, ", ", width(variant.dtypes[slot]), ")");
    }
    define("THE_OUTPUT(EACH) EACH(0, ", width(output()), ")");
    define("THE_INPUTS(EACH)", inputs);
    define("OPERANDS(EACH) THE_OUTPUT(EACH) THE_INPUTS(EACH)");
    // NVIDIA then loads them by another path, which suits this kernel and slows softmax.
    define("INPUTS_ARE_READ_ONLY ", variant.skeleton == Skeleton::block_product);
  }

  void define_tile() {
    const Tile& tile = variant.tile;
    define("ROWS ", tile.rows);
    define("COLUMNS ", tile.columns);
    define("DEPTH ", tile.depth);
    define("ACROSS ", tile.across);
    define("STAGES ", tile.stages);
    define("OUTPUT_WIDTH ", width(output()));
    if (const uint64_t size = arena_size(variant.skeleton, tile); size > 0) {
      define("ARENA_BYTES ", size);
      define("HALF \"", variant.dtypes[1], '"');
      define("USES_WGMMA ", tile.engine == Engine::wgmma);
    } else if (tile.engine != Engine::portable) {
      const MatrixUnits& units = target_.matrix_units;
      define("COOPERATIVE ", tile.engine == Engine::group_matrices ? 2 : 1);
      define("SUBGROUP_SIZE ", units.subgroup_size);
      for (size_t i = 0; i < 3; ++i) define("FRAGMENT_", "MNK"[i], " ", units.fragment.at(i));
    }
  }

  /// Defines T as the accumulator's type, and LOAD_n and STORE as converting to and from it.
  void define_accumulator_access() {
    const DType accumulator = accumulator_of(output());
    define("T ", value_type(accumulator));
    for (size_t slot = 0; const DType dtype : variant.dtypes) {
      const std::string value =
          text("decode_", dtype, "(LOAD", width(dtype), "(", slot, ", index))");
      define("LOAD_", slot++, "(index) ", convert(dtype, accumulator, value));
    }
    define("STORE(index, value) ", store("index", "value"));
  }

  void add_reduce() {
    add_function("combine", info(variant.reduction).combine, accumulator_of(output()));
    define_accumulator_access();
    define("IDENTITY ", identity_of(variant.reduction, accumulator_of(output())));
    line(embedded::lanes, embedded::reduce);
  }

  void add_pick() {
    const int64_t bits = width(output());
    define("MOVE(to, from) STORE", bits, "(to, LOAD", bits, "(1, from))");
    line(embedded::pick);
  }

  void add_products() {
    if (!variant.steps.empty()) define_expression(*this);
    define_accumulator_access();
    if (variant.along_k) {
      define("A_LAYOUT ", (*variant.along_k)[0]);
      define("B_LAYOUT ", (*variant.along_k)[1]);
    }
    line(embedded::products);
  }

  void add_matmul() {
    add_products();
    if (variant.tile.engine == Engine::portable) {
      define("QUAD quad_", value_type(accumulator_of(output())));
      line(embedded::matmul);
    } else if (variant.tile.engine == Engine::subgroup_matrices) {
      line(embedded::subgroup_matmul);
    } else {
      add_engine(embedded::ptx_matmul, embedded::group_matmul);
    }
  }

  void add_matvec() {
    add_products();
    const bool is_a = variant.matrix_slot == 1;
    define("MATRIX ", is_a ? 1 : 2);
    define("VECTOR ", is_a ? 2 : 1);
    define("LINE_AXIS ", is_a ? "M" : "N");
    define("ALONG_K A_LAYOUT");
    define("PACK ", variant.pack);
    define("DECODE decode_", variant.dtypes[1]);
    line(embedded::matvec);
  }

  /// Operand 1 is quantized.
  void add_blocks() {
    const DType dtype = variant.dtypes[1];
    define("BLOCK_LENGTH ", info(dtype).block_length);
    define("BLOCK_UNITS ", size_of(dtype) / unit_of(dtype));
    define("FORMAT(part) ", dtype, "_##part");
    define("STORE(index, value) ", store("index", convert(DType::f32, output(), "value")));
    line(embedded::blocks, embedded::codes);
  }

  /// Adds whichever kernel the tile's engine runs, after what that builds on.
  void add_engine(std::string_view in_ptx, std::string_view in_group_matrices) {
    const Engine engine = variant.tile.engine;
    if (engine == Engine::group_matrices) {
      line(embedded::layouts, in_group_matrices);
    } else {
      line(embedded::tiles, engine == Engine::wgmma ? embedded::wgmma : embedded::mma, in_ptx);
    }
  }

  const Target& target_;
};

}  // namespace

std::string assemble(const Variant& variant, const Target& target) {
  return Assembler(variant, target).assemble();
}

}  // namespace gpud::core::kernels
