#include "engine/evaluate/plot.hpp"

#include <algorithm>
#include <cmath>
#include <format>

namespace chaff::evaluate {
namespace {

constexpr double kWidth = 400;
constexpr double kHeight = 300;
constexpr double kLeft = 58;
constexpr double kRight = kWidth - 18;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 44;

double normalize_to_axis(const Axis& axis, double value) {
  const auto apply_scale = [&axis](double raw_value) {
    return axis.scale == Scale::linear ? raw_value : std::log(raw_value);
  };
  return (apply_scale(std::clamp(value, axis.min_value, axis.max_value)) -
          apply_scale(axis.min_value)) /
         (apply_scale(axis.max_value) - apply_scale(axis.min_value));
}

// Powers of ten, or round steps that give no more than eight ticks.
std::vector<double> compute_ticks(const Axis& axis) {
  std::vector<double> ticks;
  if (axis.scale == Scale::logarithmic) {
    const auto max_power = static_cast<int>(std::floor(std::log10(axis.max_value) + 1e-9));
    for (auto power = static_cast<int>(std::ceil(std::log10(axis.min_value) - 1e-9));
         power <= max_power; ++power) {
      ticks.push_back(std::pow(10.0, power));
    }
    return ticks;
  }
  const double min_step = (axis.max_value - axis.min_value) / 8;
  const double unit = std::pow(10.0, std::floor(std::log10(min_step)));
  double step = 10 * unit;
  for (const double factor : {5, 2, 1}) step = factor * unit >= min_step ? factor * unit : step;
  for (auto i = static_cast<int>(std::ceil(axis.min_value / step)); i * step <= axis.max_value;
       ++i) {
    ticks.push_back(i * step);
  }
  return ticks;
}

std::string render_segment(Point from, Point to, std::string_view css_class) {
  return std::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", css_class, from.x,
                     from.y, to.x, to.y);
}

std::string render_label(Point position, std::string_view anchor, std::string_view text) {
  return std::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", position.x,
                     position.y, anchor, text);
}

}  // namespace

Plot::Plot(Axis x, Axis y) : x_(x), y_(y) {
  for (const double tick : compute_ticks(x_)) {
    const double position = to_canvas_point({tick, y_.min_value}).x;
    shapes_ += render_segment({position, kTop}, {position, kBottom}, "grid");
    shapes_ += render_label({position, kBottom + 16}, "middle", std::format("{:g}", tick));
  }
  for (const double tick : compute_ticks(y_)) {
    const double position = to_canvas_point({x_.min_value, tick}).y;
    shapes_ += render_segment({kLeft, position}, {kRight, position}, "grid");
    shapes_ += render_label({kLeft - 6, position + 4}, "end", std::format("{:g}", tick));
  }
  shapes_ += render_label({(kLeft + kRight) / 2, kHeight - 8}, "middle", x_.title);
  shapes_ += std::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                         render_label({-(kTop + kBottom) / 2, 12}, "middle", y_.title));
}

Point Plot::to_canvas_point(Point point) const {
  return {kLeft + normalize_to_axis(x_, point.x) * (kRight - kLeft),
          kBottom - normalize_to_axis(y_, point.y) * (kBottom - kTop)};
}

void Plot::add_line(const std::vector<Point>& points, std::string_view css_class) {
  shapes_ += std::format(R"(<polyline class="{}" points=")", css_class);
  std::string previous_coordinates;
  for (const Point point : points) {
    // Rounding to integers and dropping repeated points bounds the page size for any number of
    // messages.
    const std::string coordinates =
        std::format("{:.0f},{:.0f} ", to_canvas_point(point).x, to_canvas_point(point).y);
    if (coordinates != previous_coordinates) shapes_ += coordinates;
    previous_coordinates = coordinates;
  }
  shapes_ += "\"/>";
}

void Plot::add_dots(const std::vector<Point>& points, std::string_view css_class) {
  for (const Point point : points) {
    shapes_ += std::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="2.5"/>)", css_class,
                           to_canvas_point(point).x, to_canvas_point(point).y);
  }
}

void Plot::add_marker(double x, std::string_view text) {
  const double position = to_canvas_point({x, y_.min_value}).x;
  const bool is_label_on_left = marker_count_++ == 0;
  shapes_ += render_segment({position, kTop}, {position, kBottom}, "marker");
  shapes_ += render_label({position + (is_label_on_left ? -4 : 4), kTop + 12},
                          is_label_on_left ? "end" : "start", text);
}

std::string Plot::render_svg(std::string_view description) const {
  return std::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", kWidth,
                     kHeight, description, shapes_);
}

}  // namespace chaff::evaluate
