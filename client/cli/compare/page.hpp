#pragma once

// The parts of a comparison's page. Each takes plain text, unless it says otherwise.

#include "compare/plot.hpp"
#include "targets.hpp"
#include "terminal.hpp"

namespace gpuctl {

std::string element(const std::string& tag, const std::string& text);
std::string answer_element(const std::string& text);
std::string html_table(const Table& rows);

/// `body` is HTML. After it come the date, the hosts, the devices with their drivers, and the
/// notes.
std::string page_of(const std::string& title, const std::string& body,
                    const std::vector<Target>& targets, const std::vector<std::string>& notes);

}  // namespace gpuctl
