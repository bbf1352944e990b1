#include "top/screen.hpp"

#include <curses.h>
#include <unistd.h>

#include <thread>

namespace gpuctl {
namespace {

void draw(const std::vector<Readings>& daemons) {
  erase();
  const std::vector<ViewLine> view = view_of(daemons, COLS);
  for (int row = 0; row < LINES && row < std::ssize(view); ++row) {
    attrset(view[row].is_heading ? A_BOLD : A_NORMAL);
    mvaddnstr(row, 0, view[row].text.c_str(), COLS);
  }
  refresh();
}

}  // namespace

std::unique_ptr<Screen> Screen::open() {
  SCREEN* terminal = isatty(STDOUT_FILENO) ? newterm(nullptr, stdout, stdin) : nullptr;
  if (terminal == nullptr) return nullptr;
  auto opened = std::make_unique<Screen>(terminal);
  if (tigetstr("cup") == nullptr) return nullptr;  // it cannot move its cursor
  cbreak();
  noecho();
  curs_set(0);
  return opened;
}

Screen::~Screen() {
  endwin();
  delscreen(terminal_);
}

bool Screen::show(const std::vector<Readings>& daemons, Readings::Clock::time_point deadline) {
  for (int key = 0; key != 'q'; key = getch()) {
    // Input that has ended would not make getch() wait.
    if (key == ERR) std::this_thread::sleep_until(deadline);
    draw(daemons);
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - Readings::Clock::now());
    if (left.count() <= 0) return true;
    timeout(static_cast<int>(left.count()));
  }
  return false;
}

}  // namespace gpuctl
