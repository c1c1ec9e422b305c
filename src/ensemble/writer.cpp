#include "src/ensemble/writer.h"

namespace tallymd {

Writer::~Writer() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Writer::push(size_t bytes, std::function<void()> task) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return tasks_.empty() || (tasks_.size() < kMaxTasks && bytes_ + bytes <= kMaxBytes); });
    if (failure_) std::rethrow_exception(failure_);
    tasks_.emplace_back(bytes, std::move(task));
    bytes_ += bytes;
    changed_.notify_all();
}

void Writer::finish() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return tasks_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
}

void Writer::check() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
}

void Writer::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
        if (tasks_.empty()) return;
        std::function<void()> task = std::move(tasks_.front().second);
        std::exception_ptr failure = failure_;
        lock.unlock();
        try {
            if (!failure) task();
        } catch (...) {
            failure = std::current_exception();
        }
        task = nullptr;
        lock.lock();
        failure_ = failure;
        bytes_ -= tasks_.front().first;
        tasks_.pop_front();
        changed_.notify_all();
    }
}

}  // namespace tallymd
