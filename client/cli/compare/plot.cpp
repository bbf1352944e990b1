#include "compare/plot.hpp"

#include <algorithm>
#include <array>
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

// Okabe and Ito's.
std::string color_number(size_t number) {
  constexpr std::array colors{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                              "#e69f00", "#56b4e9", "#000000"};
  return colors.at(number % colors.size());
}

std::string BarChart::svg() const {
  if (bars.empty()) return "";
  constexpr double width = 640, row = 24, letter = 6.5, room_for_time = 130;
  // A bar far longer than the others would leave those too short to see, so it is cut.
  const auto [shortest, longest] = std::ranges::minmax(bars, {}, &Bar::seconds);
  double most = shortest.seconds;
  double start = 0;
  for (const Bar& bar : bars) {
    if (bar.seconds < 10 * shortest.seconds) most = std::max(most, bar.seconds);
    start =
        std::max(start, std::min(letter * static_cast<double>(bar.label.size() + 2), width / 2));
  }
  if (most < longest.seconds) most *= 1.5;

  std::ostringstream out;
  out << "<svg class='bars' role='img' viewBox='0 0 " << width << ' '
      << row * static_cast<double>(bars.size() + 1) << "'>";
  double y = 0;
  const auto draw_box = [&](double x, double length, size_t part) {
    out << "<rect x='" << x << "' y='" << y + 4 << "' width='" << length << "' height='16' fill='"
        << color_number(part) << "'/>";
  };
  const auto write = [&](double x, const std::string& text) {
    out << "<text x='" << x << "' y='" << y + 16 << "'>" << escape_markup(text) << "</text>";
  };
  for (const Bar& bar : bars) {
    const double scale = (width - start - room_for_time) / std::max(most, bar.seconds);
    double x = start;
    write(0, bar.label);
    for (size_t part = 0; part < bar.parts.size(); x += scale * bar.parts[part++])
      draw_box(x, scale * bar.parts[part], part);
    write(x + 6, format_quantity(bar.seconds, "s") + (bar.seconds > most ? ", off the scale" : ""));
    y += row;
  }
  for (size_t part = 0; part < part_names.size(); ++part) {
    draw_box(start + 80 * static_cast<double>(part), 16, part);
    write(start + 80 * static_cast<double>(part) + 21, part_names[part]);
  }
  return out.str() + "</svg>\n";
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
