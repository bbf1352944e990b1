#include "compare/page.hpp"
#include "compare/reports.hpp"

namespace gpuctl {
namespace {

constexpr const char* local_color = "#57606a";

std::string color_of(const Comparison& comparison, const Contender& contender) {
  return color_number(&contender - comparison.contenders.data());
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

BarChart bars_at(const Comparison& comparison, size_t job) {
  BarChart chart{{"device", "link", "client"}};
  for (const Contender& contender : comparison.contenders) {
    const Outcome& outcome = contender.outcomes[job];
    if (!outcome.is_measured()) continue;
    const double whole = outcome.end_to_end();
    const double device = std::min(outcome.timings.device.median, whole);
    chart.bars.push_back({contender.target.label, {device, whole - device, 0}, whole});
  }
  if (const double seconds = comparison.local[job].seconds; seconds > 0)
    chart.bars.push_back({"locally", {0, 0, seconds}, seconds});
  std::ranges::sort(chart.bars, {}, &BarChart::Bar::seconds);
  return chart;
}

}  // namespace

std::string html_report(const Comparison& comparison) {
  std::string answers;
  std::string details = element("h2", "Peaks and links") + html_table(device_table(comparison));
  const std::vector<Verdict> verdicts = verdicts_of(comparison);
  for (size_t next = 0; const std::vector<size_t>& jobs : comparison.series()) {
    const Verdict& verdict = verdicts[next++];
    answers += answer_element(verdict.series + ": " + verdict.text);
    if (verdict.deciding_job) answers += bars_at(comparison, *verdict.deciding_job).svg();
    details += element("h2", series_title(comparison.jobs[jobs[0]])) + color_key(comparison) +
               "<div class='plots'>" + sweep_plot(comparison, jobs).svg() +
               roofline_plot(comparison, jobs).svg() +
               "</div>\n<details><summary>All figures</summary>" +
               html_table(series_table(comparison, jobs)) + "</details>\n";
  }
  std::vector<Target> targets;
  targets.reserve(comparison.contenders.size());
  for (const Contender& contender : comparison.contenders) targets.push_back(contender.target);
  return page_of("Device comparison", answers + details, targets, footnotes(comparison));
}

}  // namespace gpuctl
