#include "kernels/assembly/assembler.hpp"

#include <embedded_sources.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/assembly/attention_source.hpp"
#include "kernels/assembly/formula_source.hpp"
#include "kernels/assembly/tally_grid.hpp"
#include "kernels/assembly/tiles.hpp"
#include "kernels/assembly/vector_source.hpp"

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
      case Skeleton::pick:
        add_map();
        break;
      case Skeleton::realign:
        line(embedded::realign);
        break;
      case Skeleton::rows:
        define_map(*this);
        line(embedded::lanes, embedded::lines, embedded::rows);
        break;
      case Skeleton::reduce:
        add_reduce();
        break;
      case Skeleton::scan:
        add_scan();
        break;
      case Skeleton::sort:
        add_rank(embedded::sort);
        break;
      case Skeleton::merge:
        add_rank(embedded::merge);
        break;
      case Skeleton::tally:
        add_tally();
        break;
      case Skeleton::matmul:
        add_matmul();
        break;
      case Skeleton::attention:
        add_attention();
        break;
      case Skeleton::blend:
        add_after(DType::f32);
        line(embedded::blend);
        break;
      case Skeleton::decode:
        add_after(DType::f32);
        define_format(*this, 1);
        define("WORDS ", std::max(variant.items / 8, 1));
        define("STORES_PACKS ", variant.packed_slots);
        add_blocks();
        line(embedded::decode);
        break;
      case Skeleton::matvec:
      case Skeleton::block_product:
        add_vector_products(*this);
        break;
      case Skeleton::block_matmul:
        add_block_matmul();
        break;
      case Skeleton::window:
      case Skeleton::convolution:
        add_window();
        break;
      case Skeleton::user:
        fail(ErrorKind::internal, "a user's kernel has no skeleton");
    }
    return source;
  }

 private:
  std::string_view prelude() const {
    if (target_.api == Api::cuda) return embedded::cuda;
    return target_.api == Api::opencl ? embedded::opencl : embedded::vulkan;
  }

  DType output() const { return variant.dtypes[0]; }

  /// Whether the skeleton or a formula needs that dtype's arithmetic.
  bool needs(DType dtype) const {
    const auto is_factor = [&](size_t slot) { return variant.dtypes[slot] == dtype; };
    const auto in_part = [&](const Part& part) {
      return part.dtype == dtype || is_factor(part.matrix) ||
             (variant.before.empty() && is_factor(vector_slot)) || computes_with(part.after, dtype);
    };
    const bool is_rank = variant.skeleton == Skeleton::sort || variant.skeleton == Skeleton::merge;
    return computes_with(variant.after, dtype) || computes_with(variant.before, dtype) ||
           (!variant.before.empty() && variant.before.back().dtype == dtype) ||
           (variant.skeleton == Skeleton::reduce && variant.total_dtype == dtype) ||
           (variant.skeleton == Skeleton::tally &&
            (variant.total_dtype == dtype || is_factor(Tally::term_slot))) ||
           (is_rank && is_factor(Rank::value_slot)) ||
           (variant.skeleton == Skeleton::matmul && is_factor(0)) ||
           std::ranges::any_of(variant.parts, in_part);
  }

  /// NVIDIA loads what is READ_ONLY by another path, which suits quantized products and slows
  /// softmax. What is COHERENT is stored and then loaded, with a GLOBAL_BARRIER between.
  std::string_view access_of(size_t slot) const {
    const auto is_factor = [&](const Part& part) {
      return slot == part.matrix || (slot == vector_slot && variant.before.empty());
    };
    const auto is_in_after = [&](const Part& part) {
      return has_step(part.after, Step::Kind::load, slot) ||
             has_step(part.after, Step::Kind::store, slot);
    };
    if (std::ranges::any_of(variant.parts, is_factor))
      return variant.skeleton == Skeleton::block_product ? "READ_ONLY" : "PLAIN";
    const bool has_two_factors =
        variant.skeleton == Skeleton::block_matmul || Window::has_weights(variant.window.fold);
    if (has_two_factors && (slot == 1 || slot == 2)) return "READ_ONLY";
    const bool is_passed_on = variant.skeleton == Skeleton::attention
                                  ? slot == 0 && !variant.after.empty()
                                  : std::ranges::any_of(variant.parts, &Part::is_chained) &&
                                        std::ranges::any_of(variant.parts, is_in_after);
    return is_passed_on ? "COHERENT" : "PLAIN";
  }

  /// What the prelude needs to know.
  void define_environment() {
    const size_t operand_count = variant.dtypes.size() + variant.counters;
    define("GROUP_SIZE ", variant.group_size);
    define("SUBGROUP_SIZE ", variant.subgroup_size);
    define("HAS_BYTE_DOTS ", variant.rounds_vector);
    define("PTX_ARCHITECTURE ", target_.matrix_units.ptx_architecture);
    define("ITEMS ", variant.items);
    define("GROUPS_PER_CORE ", variant.groups_per_core);
    define("HAS_F64 ", needs(DType::f64));
    define("HAS_I64 ", needs(DType::i64) || needs(DType::u64));
    define("HAS_UNSIGNED ", needs(DType::u32) || needs(DType::u64));
    define("NARROW_STORAGE ", target_.narrow_storage);
    define("BINDING_ALIGNMENT ", binding_alignment);
    define("RANK ", variant.rank);
    define("OPERAND_COUNT ", operand_count);
    define("OWN_PARAMETERS ", own_parameter_count);
    define("PART_PARAMETERS ", part_parameter_count);
    define("CONSTANT_COUNT ", variant.constants);
    define("PARAMETER_COUNT ", own_parameter_count + variant.rank +
                                   operand_count * (variant.rank + 1) +
                                   2 * static_cast<size_t>(variant.constants) +
                                   part_parameter_count * variant.parts.size());
    std::string operands;
    for (size_t slot = 0; slot < variant.dtypes.size(); ++slot) {
      operands +=
          text(" EACH(", slot, ", ", width(variant.dtypes[slot]), ", ", access_of(slot), ")");
    }
    if (variant.reads_codebooks())
      operands += text(" EACH(", variant.dtypes.size(), ", 32, READ_ONLY)");
    define("OPERANDS(EACH)", operands);
    define("PACKS_ARE_READ_ONLY ", variant.skeleton == Skeleton::block_product ||
                                       variant.skeleton == Skeleton::block_matmul);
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
      define("HALF \"", variant.dtypes[2], '"');
      define("USES_WGMMA ", tile.engine == Engine::wgmma);
    } else if (target_.api == Api::vulkan && tile.engine != Engine::portable) {
      const MatrixUnits& units = target_.matrix_units;
      define("COOPERATIVE ", tile.engine == Engine::group_matrices ? 2 : 1);
      define("MULTIPLIES_BF16 ", variant.dtypes[2] == DType::bf16);
      for (size_t i = 0; i < 3; ++i) define("FRAGMENT_", "MNK"[i], " ", units.fragment.at(i));
    }
  }

  void add_map() {
    define("PICKS ", variant.skeleton == Skeleton::pick);
    define("CLIPS ", variant.clips);
    define("REPORTED_WORDS ", variant.reports ? size_of(variant.dtypes[1]) / 4 : 0);
    define_map(*this);
    if (variant.packed_slots == 0) {
      define("KEEPS_TO_LINES ", variant.keeps_to_lines);
      line(embedded::elements, embedded::map);
      return;
    }
    std::string inputs;
    std::string outputs;
    uint32_t narrow_slots = 0;
    for (size_t slot = 0; slot < variant.dtypes.size(); ++slot) {
      if ((variant.packed_slots >> slot & 1U) == 0) continue;
      const int64_t bits = width(variant.dtypes[slot]);
      (has_step(variant.after, Step::Kind::store, slot) ? outputs : inputs) +=
          text(" EACH(", slot, ", ", bits, ")");
      if (bits == 16) narrow_slots |= 1U << slot;
    }
    define("PACKED_INPUTS(EACH)", inputs);
    define("PACKED_OUTPUTS(EACH)", outputs);
    define("NARROW_SLOTS ", narrow_slots);
    define("REPEATED_SLOTS ", variant.repeated_slots);
    line(embedded::elements, embedded::packed_map);
  }

  void add_after(DType result) { define_after(*this, "APPLY_AFTER", variant.after, result); }

  void add_results(DType dtype) {
    define_map(*this, dtype);
    define("RESULT_TYPE ", value_type(dtype));
    line(embedded::results);
  }

  /// For a kernel that stores its result, and then applies any `after` to what it stored.
  void add_stored_result() {
    define("HAS_AFTER ", !variant.after.empty());
    define("STORED_RESULT ", element_of(0, output(), output(), "PLACE_OF(0)"));
  }

  void add_reduce() {
    const DType accumulator = accumulator_of(variant.total_dtype);
    define_before(*this, accumulator);
    add_after(accumulator);
    define("COMBINE ", function_for(info(variant.reduction).combine, accumulator));
    const Reduce reduce{variant.reduction, variant.total_dtype, variant.keeps_negative_zero};
    define("IDENTITY ", literal_of(reduce.identity(), accumulator));
    define("T ", value_type(accumulator));
    line(embedded::lanes, embedded::lines, embedded::reduce);
  }

  void add_scan() {
    const DType dtype = variant.total_dtype;
    define_before(*this, dtype);
    add_after(dtype);
    define("ADD ", function_for(info(variant.reduction).combine, dtype));
    define("NOTHING ", literal_of(Scan{variant.reduction}.identity(), dtype));
    if (variant.has_carries)
      define("LOAD_CARRY(index) ", element_of(Scan::carry_slot, dtype, dtype, "index"));
    define("T ", value_type(dtype));
    line(embedded::chunks, embedded::scan);
  }

  void add_rank(std::string_view skeleton) {
    const DType dtype = variant.dtypes[Rank::value_slot];
    add_after(dtype);
    define("DESCENDS ", variant.order == Order::descending);
    define("NAN_IS_FIRST ", variant.order != Order::ascending);
    define("HAS_NAN ", info(dtype).category == Category::floating);
    define("HAS_POSITIONS ", variant.has_positions);
    define("LOAD_VALUE(index) decode_", dtype, "(LOAD", width(dtype), "(1, index))");
    define("T ", value_type(dtype));
    line(embedded::chunks, embedded::ranks, skeleton);
  }

  void add_tally() {
    const DType dtype = variant.total_dtype;
    add_results(dtype);
    define("GROUP_SUMS ", sums_in_group(dtype, target_));
    define("ADD ", function_for(Op::add, dtype));
    define("NOTHING ", literal_of(-0.0F, dtype));
    define("LOAD_TERM(index) ",
           element_of(Tally::term_slot, variant.dtypes[Tally::term_slot], dtype, "index"));
    define("T ", value_type(dtype));
    line(embedded::tally);
  }

  void add_matmul() {
    const DType accumulator = accumulator_of(output());
    add_stored_result();
    add_results(output());
    define("T ", value_type(accumulator));
    for (size_t slot = 0; slot < Matmul::own_operands; ++slot)
      define("LOAD_", slot, "(index) ",
             element_of(slot, variant.dtypes[slot], accumulator, "index"));
    define("STORE(index, value) STORE", width(output()), "(0, index, encode_", output(),
           "(value))");
    if (variant.along_k) {
      define("A_LAYOUT ", (*variant.along_k)[0]);
      define("B_LAYOUT ", (*variant.along_k)[1]);
    }
    line(embedded::products);
    if (variant.tile.engine == Engine::portable) {
      define("QUAD quad_", value_type(accumulator));
      line(embedded::register_tiles, embedded::matmul);
    } else if (variant.tile.engine == Engine::subgroup_matrices) {
      line(embedded::subgroup_matmul);
    } else {
      add_engine(embedded::ptx_matmul, embedded::group_matmul);
    }
  }

  void add_block_matmul() {
    const Tile& tile = variant.tile;
    add_after(DType::f32);
    define_format(*this, 1);
    define("CHOICE ", int{variant.choice});
    define("WORDS ", std::min(tile.rows * tile.depth / 8 / tile.threads, 4));
    add_blocks();
    add_on_slabs(embedded::block_matmul);
  }

  void add_on_slabs(std::string_view skeleton) {
    const bool is_in_ptx = variant.tile.engine == Engine::mma;
    line(is_in_ptx ? embedded::warp_fragments : embedded::subgroup_fragments, embedded::slabs,
         skeleton);
  }

  void add_window() {
    const WindowShape& window = variant.window;
    if (variant.skeleton == Skeleton::window) {
      add_after(DType::f32);
    } else {
      add_results(DType::f32);
    }
    for (const size_t side : {0, 1}) {
      define("TAPS_", "YX"[side], " ", window.size.at(side));
      define("STRIDE_", "YX"[side], " ", window.stride.at(side));
      define("DILATION_", "YX"[side], " ", window.dilation.at(side));
    }
    const bool is_maximum = window.fold == Window::Fold::maximum;
    const bool has_weights = Window::has_weights(window.fold);
    for (size_t slot = 1; slot <= (has_weights ? 2 : 1); ++slot)
      define("LOAD_", slot, "(index) ",
             element_of(slot, variant.dtypes[slot], DType::f32, "index"));
    line(embedded::windows);
    if (variant.skeleton == Skeleton::window) {
      if (!has_weights)
        define("COMBINE ", function_for(is_maximum ? Op::maximum : Op::add, DType::f32));
      define("BORDER ", literal_of(is_maximum ? -INFINITY : 0, DType::f32));
      line(embedded::window);
    } else if (variant.tile.engine == Engine::portable) {
      define("T float");
      define("QUAD quad_float");
      line(embedded::register_tiles, embedded::convolution);
    } else {
      define("PACKED_CHANNELS ", window.packed_channels);
      define("HAS_WHOLE_PACKS ", window.has_whole_packs);
      add_on_slabs(embedded::half_convolution);
    }
  }

  void add_attention() {
    add_stored_result();
    add_after(output());
    add_heads(*this);
    if (variant.tile.engine == Engine::portable) {
      line(embedded::attention);
    } else {
      line(embedded::tuned_heads);
      add_engine(embedded::ptx_attention, embedded::group_attention);
    }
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
