#include "python/native/interrupt.h"

#include <atomic>
#include <thread>

namespace tfmini::python {
namespace {

std::atomic<Cancellation*> target = nullptr;
std::atomic<int> running_handlers = 0;
struct sigaction previous;

// Any thread may get the signal.
void Handle(int signal) {
  ++running_handlers;
  previous.sa_handler(signal);
  if (Cancellation* cancellation = target.load()) cancellation->Cancel();
  --running_handlers;
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(Cancellation& cancellation) {
  sigaction(SIGINT, nullptr, &previous);
  if ((previous.sa_flags & SA_SIGINFO) != 0 || previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) return;
  target = &cancellation;
  struct sigaction action = previous;
  action.sa_handler = Handle;
  is_installed_ = sigaction(SIGINT, &action, nullptr) == 0;
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (is_installed_) sigaction(SIGINT, &previous, nullptr);
  target = nullptr;
  while (running_handlers > 0) std::this_thread::yield();
}

}  // namespace tfmini::python
