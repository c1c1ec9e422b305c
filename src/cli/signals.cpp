#include "src/cli/signals.h"

#include <atomic>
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

}  // namespace tallymd
