// Sums of products in Einstein's notation, as matmuls of two factors at a time.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <tuple>

#include "client/library/compositions/compositions.hpp"

namespace gpud::core::client {
namespace {

constexpr size_t most_factors = 32;
constexpr std::string_view ellipsis = "...";

bool has(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

/// The label of an ellipsis's axis, counted from its last. It is no letter.
char unnamed_label(size_t axis) {
  static_assert(max_rank < 'A');
  return static_cast<char>(1 + axis);
}

/// A tensor, with a label for each axis.
struct Factor {
  Value value;
  std::string labels;

  bool has(char label) const { return client::has(labels, label); }
  int64_t extent(char label) const { return value.extent(labels.find(label)); }
};

std::string labels_of(std::string_view term, size_t unnamed) {
  std::string labels(term);
  const size_t dots = labels.find(ellipsis);
  if (dots != std::string::npos) labels.erase(dots, ellipsis.size());
  if (!std::all_of(labels.begin(), labels.end(),
                   [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }))
    fail(ErrorKind::invalid, "'", term, "' is not letters with at most one ellipsis");
  for (size_t i = 0; i < unnamed && dots != std::string::npos; ++i)
    labels.insert(dots, 1, unnamed_label(i));
  return labels;
}

/// With these labels, in this order.
Value arranged(const Factor& factor, const std::string& labels) {
  Dims order;
  for (const char label : labels) order.push_back(static_cast<int64_t>(factor.labels.find(label)));
  return factor.value.permuted(order);
}

/// Leaves one axis for each label.
Factor along_diagonals(Factor factor) {
  for (size_t second = factor.labels.size(); second-- > 0;) {
    const char label = factor.labels[second];
    const size_t first = factor.labels.find(label);
    if (first == second) continue;
    const int64_t length = factor.value.extent(first);
    if (length != factor.value.extent(second))
      fail(ErrorKind::invalid, "'", label, "' is both ", length, " and ",
           factor.value.extent(second));
    const Value adjacent = factor.value.with_axis_moved(second, first + 1);
    Dims shape = adjacent.shape().with(first, length * length);
    shape.erase(first + 1);
    factor.value = adjacent.reshaped(shape).sliced(first, 0, INT64_MAX, length + 1);
    factor.labels.erase(second, 1);
  }
  return factor;
}

Factor summed_but_for(Factor factor, const std::string& wanted) {
  Dims axes;
  std::string kept;
  for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
    if (has(wanted, factor.labels[axis])) {
      kept += factor.labels[axis];
    } else {
      axes.push_back(static_cast<int64_t>(axis));
    }
  }
  if (axes.empty()) return factor;
  return {apply(Op::sum, {factor.value},
                {{AttributeKey::axis, axes}, dtype_attribute(factor.value.dtype())}),
          kept};
}

Factor product_of(const Factor& first, const Factor& second, const std::string& wanted) {
  const Factor a = summed_but_for(first, wanted + second.labels);
  const Factor b = summed_but_for(second, wanted + first.labels);
  std::string batch, rows, depth, columns;
  for (const char label : a.labels)
    (!b.has(label) ? rows : has(wanted, label) ? batch : depth) += label;
  for (const char label : b.labels) {
    if (!a.has(label)) columns += label;
  }
  const auto extents = [&](const std::string& labels) {
    Dims::require_rank(labels.size());
    Dims list;
    for (const char label : labels) list.push_back((a.has(label) ? a : b).extent(label));
    return list;
  };
  const auto matrices = [&](const Factor& factor, const std::string& down,
                            const std::string& across) {
    Dims shape =
        batch.size() + 3 <= max_rank ? extents(batch) : Dims{element_count(extents(batch))};
    shape.push_back(element_count(extents(down)));
    shape.push_back(element_count(extents(across)));
    return arranged(factor, batch + down + across).reshaped(shape);
  };
  const Value product = apply(depth.empty() ? Op::multiply : Op::matmul,
                              {matrices(a, rows, depth), matrices(b, depth, columns)});
  const std::string labels = batch + rows + columns;
  return {product.reshaped(extents(labels)), labels};
}

class Equation {
 public:
  explicit Equation(const Arguments& given) {
    std::string text(given.formula);
    text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
    const size_t arrow = text.find("->");
    std::string_view terms = std::string_view(text).substr(0, arrow);
    if (const auto count = static_cast<size_t>(std::count(terms.begin(), terms.end(), ',')) + 1;
        count != given.inputs.size())
      fail(ErrorKind::invalid, "'", given.formula, "' has ", count, " terms for ",
           given.inputs.size(), " inputs");
    DType dtype = given[0].dtype();
    for (const Value& input : given.inputs) dtype = promote(dtype, input.dtype());
    for (const Value& input : given.inputs) {
      const std::string_view term = terms.substr(0, terms.find(','));
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
      add_factor(input.as(dtype), term);
    }
    broadcast_factors();
    result_ =
        arrow != std::string::npos ? labels_of(text.substr(arrow + 2), unnamed_) : implied_result();
    if (unnamed_ > 0 && !has(result_, unnamed_label(0)))
      fail(ErrorKind::invalid, "the result needs an ellipsis, since an input's has axes");
    for (const char label : result_) {
      if (uses_.count(label) == 0 || result_.find(label) != result_.rfind(label))
        fail(ErrorKind::invalid, "the result's '", label, "' must come once, and be in an input");
    }
  }

  Value solved() {
    while (factors_.size() > 1) multiply_cheapest_pair();
    return apply(Op::copy, {arranged(summed_but_for(factors_[0], result_), result_)});
  }

 private:
  void add_factor(const Value& input, std::string_view term) {
    const size_t named = labels_of(term, 0).size();
    const std::string labels = labels_of(term, input.rank() - std::min(named, input.rank()));
    if (labels.size() != input.rank())
      fail(ErrorKind::invalid, "'", term, "' does not suit shape ", input.shape());
    unnamed_ = std::max(unnamed_, labels.size() - named);
    for (const char label : labels) ++uses_[label];
    factors_.push_back(along_diagonals({input, labels}));
  }

  /// An axis of 1 goes, if another factor has more along it.
  void broadcast_factors() {
    for (const Factor& factor : factors_) {
      for (const char label : factor.labels) {
        int64_t& extent = extents_.try_emplace(label, 1).first->second;
        if (extent != 1 && factor.extent(label) != 1 && factor.extent(label) != extent)
          fail(ErrorKind::invalid, "an axis is both ", extent, " and ", factor.extent(label));
        if (extent == 1) extent = factor.extent(label);
      }
    }
    for (Factor& factor : factors_) {
      for (size_t axis = factor.labels.size(); axis-- > 0;) {
        if (factor.value.extent(axis) == extents_[factor.labels[axis]]) continue;
        factor.value = factor.value.squeezed(static_cast<int64_t>(axis));
        factor.labels.erase(axis, 1);
      }
    }
  }

  std::string implied_result() const {
    std::string labels = labels_of(ellipsis, unnamed_);
    for (const auto& [label, uses] : uses_) {
      if (uses == 1 && !has(labels, label)) labels += label;
    }
    return labels;
  }

  /// What the result and all factors but these two have.
  std::string wanted_beyond(size_t a, size_t b) const {
    std::string wanted = result_;
    for (size_t other = 0; other < factors_.size(); ++other) {
      if (other != a && other != b) wanted += factors_[other].labels;
    }
    return wanted;
  }

  /// The cheapest has the fewest products.
  void multiply_cheapest_pair() {
    std::tuple<double, size_t, size_t> best{HUGE_VAL, 0, 1};
    for (size_t b = 1; b < factors_.size(); ++b) {
      for (size_t a = 0; a < b; ++a) {
        double products = 1;
        for (const auto& [label, extent] : extents_)
          products *=
              factors_[a].has(label) || factors_[b].has(label) ? static_cast<double>(extent) : 1;
        best = std::min(best, {products, a, b});
      }
    }
    const auto [products, a, b] = best;
    factors_[a] = product_of(factors_[a], factors_[b], wanted_beyond(a, b));
    factors_.erase(factors_.begin() + static_cast<ptrdiff_t>(b));
  }

  std::vector<Factor> factors_;
  std::map<char, int> uses_;
  std::map<char, int64_t> extents_;
  size_t unnamed_ = 0;  // the axes of the longest ellipsis
  std::string result_;
};

Value einsum(const Arguments& given) {
  return Equation(given).solved();
}

}  // namespace

std::vector<Composition> einsum_compositions() {
  return {{"einsum", 1, "", einsum, most_factors - 1}};
}

}  // namespace gpud::core::client
