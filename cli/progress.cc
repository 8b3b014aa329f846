#include "cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace tfmini::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";
constexpr size_t kBarWidth = 24;
constexpr double kRedrawMs = 100;

bool IsTerminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

size_t Columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(size_t total) : total_(total), is_shown_(total > 0 && IsTerminal()) {
  if (is_shown_) Draw();
}

Progress::~Progress() {
  if (is_shown_) std::fputs(kClearLine, stderr);
}

void Progress::Advance(const std::string& lines, bool failed) {
  ++done_;
  failed_ += failed ? 1 : 0;
  if (!lines.empty()) std::fputs(((is_shown_ ? kClearLine : "") + lines).c_str(), stderr);
  if (is_shown_ && (!lines.empty() || done_ == total_ || stopwatch_.ms() - drawn_ms_ >= kRedrawMs)) Draw();
}

void Progress::Draw() {
  drawn_ms_ = stopwatch_.ms();
  std::string line =
      fmt::format("[{:<{}}] {}/{}", std::string(kBarWidth * done_ / total_, '#'), kBarWidth, done_, total_);
  if (failed_ > 0) line += fmt::format(", {} failed", failed_);
  if (done_ > 0 && drawn_ms_ > 0) {
    const double rate = static_cast<double>(done_) / drawn_ms_ * 1000;
    const auto seconds = static_cast<int64_t>(static_cast<double>(total_ - done_) / rate);
    line += fmt::format(", {:.1f} a second, {}:{:02} left", rate, seconds / 60, seconds % 60);
  }
  // A line that wraps could not be cleared.
  std::fputs((kClearLine + line.substr(0, Columns() - 1)).c_str(), stderr);
}

}  // namespace tfmini::cli
