#include <array>

#include "compare/plot.hpp"
#include "compare/reports.hpp"

namespace gpuctl {
namespace {

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>gpud: device comparison</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; max-width: 1140px; margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.5em } h2 { font-size: 1.15em; margin: 1.4em 0 .5em }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: 13px; white-space: nowrap }
th, td { text-align: left; padding: .2em .9em .2em 0 } th { border-bottom: 1px solid #8c959f }
.plots { display: flex; flex-wrap: wrap; gap: 1em } svg { width: 100%; max-width: 540px }
text { font-size: 11px; fill: #444c56 } text.title { font-size: 13px; font-weight: 600 }
.grid { stroke: #e4e7eb } .key { margin-right: 1.2em; font-weight: 600 }
</style>
<h1>Device comparison</h1>
)";

constexpr const char* local_color = "#57606a";

/// Okabe and Ito's, which colour-blind readers can tell apart.
std::string color_of(const Comparison& comparison, const Contender& contender) {
  constexpr std::array colors{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                              "#e69f00", "#56b4e9", "#000000"};
  return colors[(&contender - comparison.contenders.data()) % colors.size()];
}

std::string element(const std::string& tag, const std::string& text) {
  return '<' + tag + '>' + escape_markup(text) + "</" + tag + '>';
}

std::string html_table(const Table& rows) {
  std::string html = "<div class='table'><table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += element(&row == rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string color_key(const Comparison& comparison) {
  const auto entry = [](const std::string& color, const std::string& label) {
    return "<span class='key' style='color:" + color + "'>&#9679; " + escape_markup(label) +
           "</span> ";
  };
  std::string html = "<p>";
  for (const Contender& contender : comparison.contenders)
    html += entry(color_of(comparison, contender), contender.target.label);
  return html + entry(local_color, "locally") + "</p>\n";
}

Plot sweep_plot(const Comparison& comparison, const std::vector<size_t>& jobs) {
  Plot plot{"Time end to end (solid) and on the device (dashed)", "", "s"};
  Plot::Line local{local_color, Stroke::solid};
  for (const size_t job : jobs) {
    const double x = comparison.jobs[job].operations();
    const double seconds = comparison.local[job].seconds;
    plot.x_ticks.emplace_back(x, format_shape(comparison.jobs[job].shape));
    if (seconds > 0)
      local.points.push_back({x, seconds, "locally: " + format_quantity(seconds, "s")});
  }
  for (const Contender& contender : comparison.contenders) {
    Plot::Line whole{color_of(comparison, contender), Stroke::solid};
    Plot::Line device{whole.color, Stroke::dashed};
    for (const size_t job : jobs) {
      const Outcome& outcome = contender.outcomes[job];
      if (!outcome.is_measured()) continue;
      const auto add = [&](Plot::Line& line, double seconds) {
        line.points.push_back({outcome.job.operations(), seconds,
                               contender.target.label + ": " + format_quantity(seconds, "s")});
      };
      add(whole, outcome.end_to_end());
      add(device, outcome.timings.device.median);
    }
    plot.lines.insert(plot.lines.end(), {device, whole});
  }
  plot.lines.push_back(local);
  return plot;
}

Plot roofline_plot(const Comparison& comparison, const std::vector<size_t>& jobs) {
  Plot plot{"Roofline: each size under its device's measured peaks", "operations per byte",
            "FLOP/s"};
  for (const Contender& contender : comparison.contenders) {
    Plot::Line reached{color_of(comparison, contender), Stroke::none};
    double peak = 0;
    for (const size_t job : jobs) {
      const Outcome& outcome = contender.outcomes[job];
      if (outcome.flop_share == 0) continue;
      peak = outcome.flop_rate() / outcome.flop_share;
      reached.points.push_back({outcome.job.operations() / outcome.bytes(), outcome.flop_rate(),
                                contender.target.label + " at " + format_shape(outcome.job.shape) +
                                    ": bound by " + outcome.bound});
    }
    if (reached.points.empty()) continue;
    const double ridge = peak / contender.peaks.bytes;
    const double left = std::min(ridge, reached.points.front().x) / 3;
    const double right = std::max(ridge, reached.points.back().x) * 3;
    plot.lines.push_back({reached.color,
                          Stroke::solid,
                          {{left, left * contender.peaks.bytes}, {ridge, peak}, {right, peak}}});
    plot.lines.push_back(reached);
  }
  return plot;
}

}  // namespace

std::string html_report(const Comparison& comparison) {
  std::string html = page_head + html_table(device_table(comparison));
  const std::vector<Verdict> verdicts = verdicts_of(comparison);
  for (size_t next = 0; const std::vector<size_t>& jobs : comparison.series()) {
    html += element("h2", series_title(comparison.jobs[jobs[0]])) +
            element("p", verdicts[next++].text) + color_key(comparison);
    html += "<div class='plots'>" + sweep_plot(comparison, jobs).svg() +
            roofline_plot(comparison, jobs).svg() + "</div>\n";
    html += "<details><summary>All figures</summary>" + html_table(series_table(comparison, jobs)) +
            "</details>\n";
  }
  html += "<h2>Notes</h2>\n<ul>";
  for (const std::string& note : footnotes(comparison)) html += element("li", note);
  return html + "</ul></html>\n";
}

}  // namespace gpuctl
