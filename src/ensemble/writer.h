// Does the writing on other threads, in order, so that a slow disk holds up the steps only when the queue is full.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <utility>

namespace tallymd {

class Writer {
public:
    static constexpr size_t kMaxBytes = size_t(128) << 20, kMaxTasks = 16;

    // `bytes` is the memory that the task holds. After a task has failed no other is run, and `push`, `finish` and
    // `check` throw what it threw. The destructor waits for the tasks, as that of a future does.
    void push(size_t bytes, std::function<void()> task) {
        check();
        while (!tasks_.empty() && (tasks_.size() >= kMaxTasks || bytes_ + bytes > kMaxBytes)) finishFirst();
        const std::shared_future<void> previous = tasks_.empty() ? std::shared_future<void>() : tasks_.back().done;
        // Each task lets go of the one before it, or all would stay in memory.
        auto afterPrevious = [previous = previous, task = std::move(task)]() mutable {
            if (previous.valid()) std::exchange(previous, {}).get();
            std::exchange(task, nullptr)();
        };
        tasks_.push_back({.bytes = bytes, .done = std::async(std::launch::async, std::move(afterPrevious))});
        bytes_ += bytes;
    }

    void finish() {
        while (!tasks_.empty()) finishFirst();
    }

    void check() {
        while (!tasks_.empty() && tasks_.front().done.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            finishFirst();
    }

private:
    struct Task {
        size_t bytes;
        std::shared_future<void> done;
    };

    // A task that has failed stays in the queue.
    void finishFirst() {
        tasks_.front().done.get();
        bytes_ -= tasks_.front().bytes;
        tasks_.pop_front();
    }

    std::deque<Task> tasks_;
    size_t bytes_ = 0;
};

}  // namespace tallymd
