#pragma once

#include "programs/comparison.hpp"
#include "terminal.hpp"

namespace gpuctl {

std::string text_report(const ProgramComparison& comparison, bool shows_details);
Json json_report(const ProgramComparison& comparison);
std::string html_report(const ProgramComparison& comparison);

}  // namespace gpuctl
