#pragma once

#include <string>
#include <vector>

namespace gpuctl {

/// As text of HTML or SVG, or of a quoted attribute.
std::string escape_markup(const std::string& text);

/// Of a few that colour-blind readers can tell apart.
std::string color_number(size_t number);

enum class Stroke : uint8_t { solid, dashed, none };

/// Both axes are logarithmic, so every coordinate is more than 0.
struct Plot {
  struct Point {
    double x, y;
    std::string hint;  // for hovering; a point without one gets no marker
  };

  struct Line {
    std::string color;
    Stroke stroke;
    std::vector<Point> points;
  };

  /// Empty if there is no point.
  std::string svg() const;

  std::string title;
  std::string x_label;
  std::string y_unit;
  std::vector<std::pair<double, std::string>> x_ticks;  // if none, the powers of ten
  std::vector<Line> lines;
};

/// Times, each in the same parts.
struct BarChart {
  struct Bar {
    std::string label;
    std::vector<double> parts;
    double seconds;
  };

  /// Empty if there is no bar.
  std::string svg() const;

  std::vector<std::string> part_names;
  std::vector<Bar> bars;
};

}  // namespace gpuctl
