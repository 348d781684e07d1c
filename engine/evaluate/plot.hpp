#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace chaff::evaluate {

enum class Scale : unsigned char { linear, logarithmic };

struct Axis {
  std::string_view title;
  double min_value;
  double max_value;
  Scale scale;
};

struct Point {
  double x;
  double y;
};

/// An SVG chart. Points outside an axis range are clamped to it.
class Plot {
 public:
  Plot(Axis x, Axis y);

  void add_line(const std::vector<Point>& points, std::string_view css_class);
  void add_dots(const std::vector<Point>& points, std::string_view css_class);
  /// A labelled vertical line.
  void add_marker(double x, std::string_view text);

  [[nodiscard]] std::string render_svg(std::string_view description) const;

 private:
  [[nodiscard]] Point to_canvas_point(Point point) const;

  Axis x_;
  Axis y_;
  std::string shapes_;
  int marker_count_ = 0;
};

}  // namespace chaff::evaluate
