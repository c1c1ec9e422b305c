// How a run is asked to stop.
#pragma once

#include <condition_variable>
#include <mutex>

namespace tallymd {

// From now on, the signals that terminals and batch queues send only make stopRequested() true.
void catchStopSignals();
bool stopRequested();

// Reading and planning never look at stopRequested(), and for a large system they take long. Until the run has anything
// to save, the main thread watches in their place, while the run is on another thread.
class StartUpWatchdog {
public:
    // Returns true once start-up is over, or false if it is still going half a second after a stop request. The
    // caller must then end the process.
    bool wait();
    // Start-up is over. Any thread may say so, any number of times. After `wait` has given up, this never returns.
    void disarm();

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool armed_ = true, gaveUp_ = false;
};

}  // namespace tallymd
