#include "src/cli/signals.h"

#include <atomic>
#include <chrono>
#include <csignal>

namespace tallymd {

namespace {

std::atomic<bool> requested = false;

void catchSignal(int number, int flags) {
    struct sigaction action {};
    action.sa_handler = [](int) { requested = true; };
    action.sa_flags = flags;
    sigaction(number, &action, nullptr);
    // A launcher may have left it blocked.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

bool isIgnored(int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

void catchStopSignals() {
    // These may come twice, from a queue and from its launcher. A second Ctrl-C kills at once.
    for (const int number : {SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) catchSignal(number, SA_RESTART);
    catchSignal(SIGINT, int(SA_RESTART | SA_RESETHAND));
    if (!isIgnored(SIGHUP)) catchSignal(SIGHUP, SA_RESTART);  // under nohup the run goes on
    std::signal(SIGPIPE, SIG_IGN);
}

bool stopRequested() { return requested; }

bool StartUpWatchdog::wait() {
    using namespace std::chrono_literals;
    const auto over = [this] { return !armed_; };
    std::unique_lock lock(mutex_);
    // A signal handler cannot notify a condition variable.
    while (!stopRequested())
        if (changed_.wait_for(lock, 50ms, over)) return true;
    gaveUp_ = !changed_.wait_for(lock, 500ms, over);
    return !gaveUp_;
}

void StartUpWatchdog::disarm() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !gaveUp_; });
    armed_ = false;
    changed_.notify_all();
}

}  // namespace tallymd
