#include "compare/plot.hpp"

#include <cmath>
#include <sstream>

#include "terminal.hpp"

namespace gpuctl {
namespace {

constexpr double plot_width = 540, plot_height = 350;

/// From values to pixels.
struct Axis {
  void include(double value) {
    low = std::min(low, std::log10(value));
    high = std::max(high, std::log10(value));
  }

  void widen(double decades) {
    low -= decades;
    high += decades;
  }

  double place(double value) const {
    return start + (std::log10(value) - low) / (high - low) * (end - start);
  }

  std::vector<std::pair<double, std::string>> powers_of_ten(const std::string& unit) const {
    std::vector<std::pair<double, std::string>> ticks;
    for (auto power = static_cast<int>(std::ceil(low)); power <= high; ++power) {
      const double value = std::pow(10.0, power);
      std::ostringstream plain;
      plain << value;
      ticks.emplace_back(value, unit.empty() ? plain.str() : format_quantity(value, unit));
    }
    return ticks;
  }

  double start, end;
  double low = HUGE_VAL, high = -HUGE_VAL;  // logarithms
};

void draw_grid(std::ostream& out, const Plot& plot, const Axis& x, const Axis& y) {
  for (const auto& [value, label] : y.powers_of_ten(plot.y_unit)) {
    out << "<path class='grid' d='M" << x.start << ' ' << y.place(value) << 'H' << x.end << "'/>"
        << "<text text-anchor='end' x='" << x.start - 6 << "' y='" << y.place(value) + 4 << "'>"
        << label << "</text>";
  }
  const bool slants = !plot.x_ticks.empty();
  for (const auto& [value, label] : slants ? plot.x_ticks : x.powers_of_ten("")) {
    out << "<path class='grid' d='M" << x.place(value) << ' ' << y.start << 'V' << y.end << "'/>"
        << "<text text-anchor='" << (slants ? "end" : "middle") << "' transform='translate("
        << x.place(value) << ' ' << y.start + 14 << (slants ? ") rotate(-25)'>" : ")'>")
        << escape_markup(label) << "</text>";
  }
  out << "<text text-anchor='middle' x='" << (x.start + x.end) / 2 << "' y='" << y.start + 36
      << "'>" << escape_markup(plot.x_label) << "</text>";
}

void draw_line(std::ostream& out, const Plot::Line& line, const Axis& x, const Axis& y) {
  if (line.stroke != Stroke::none) {
    out << "<polyline fill='none' stroke='" << line.color
        << (line.stroke == Stroke::dashed ? "' stroke-dasharray='5 4" : "' stroke-width='2")
        << "' points='";
    for (const Plot::Point& point : line.points)
      out << x.place(point.x) << ',' << y.place(point.y) << ' ';
    out << "'/>";
  }
  for (const Plot::Point& point : line.points) {
    if (point.hint.empty()) continue;
    out << "<circle r='3' fill='" << line.color << "' cx='" << x.place(point.x) << "' cy='"
        << y.place(point.y) << "'><title>" << escape_markup(point.hint) << "</title></circle>";
  }
}

}  // namespace

std::string escape_markup(const std::string& text) {
  std::string escaped;
  for (const char character : printable(text)) {
    const bool is_special = std::string_view("&<>\"'").find(character) != std::string_view::npos;
    escaped += is_special ? "&#" + std::to_string(character) + ';' : std::string{character};
  }
  return escaped;
}

std::string Plot::svg() const {
  Axis x{84, plot_width - 12};
  Axis y{plot_height - 62, 28};
  for (const Line& line : lines) {
    for (const Point& point : line.points) {
      x.include(point.x);
      y.include(point.y);
    }
  }
  if (x.low > x.high) return "";
  for (const auto& [value, label] : x_ticks) x.include(value);
  x.widen(0.15);
  y.widen(y.high - y.low < 1 ? 0.5 : 0.15);

  std::ostringstream out;
  out << "<svg role='img' viewBox='0 0 " << plot_width << ' ' << plot_height
      << "'><text class='title' x='" << x.start << "' y='16'>" << escape_markup(title) << "</text>";
  draw_grid(out, *this, x, y);
  for (const Line& line : lines) draw_line(out, line, x, y);
  return out.str() + "</svg>\n";
}

}  // namespace gpuctl
