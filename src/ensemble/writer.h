// Does the writing on a thread of its own, in order, so that a slow disk holds up the steps only when the queue is
// full.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace tallymd {

class Writer {
public:
    static constexpr size_t kMaxBytes = size_t(128) << 20, kMaxTasks = 16;

    Writer() = default;
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    // Finishes the tasks first.
    ~Writer();

    // `bytes` is the memory that the task holds. After a task has failed no other is run, and all three of these throw
    // what it threw.
    void push(size_t bytes, std::function<void()> task);
    void finish();
    void check();

private:
    void work();

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::pair<size_t, std::function<void()>>> tasks_;  // the first stays here while it runs
    size_t bytes_ = 0;
    bool closing_ = false;
    std::exception_ptr failure_;
    std::thread thread_{[this] { work(); }};
};

}  // namespace tallymd
