#pragma once

#include "compare/comparison.hpp"
#include "terminal.hpp"

namespace gpuctl {

// The tables that the terminal and the page share.
Table device_table(const Comparison& comparison);
Table series_table(const Comparison& comparison, const std::vector<size_t>& jobs);
std::string series_title(const Job& job);
std::vector<std::string> footnotes(const Comparison& comparison);

std::string text_report(const Comparison& comparison, bool shows_details);
Json json_report(const Comparison& comparison);
std::string html_report(const Comparison& comparison);

}  // namespace gpuctl
