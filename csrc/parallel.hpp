// Threads that live for one loop. Unlike OpenMP's, they survive a fork and share no setting with other libraries.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "types.hpp"

namespace sshda {

struct Workers {
    Index threads = 1;
    std::function<void()> poll = [] {};  // called between the calling thread's tasks; it throws to cancel the loop

    // Starting a thread costs about as much as this many vectorised multiply-adds.
    static constexpr double kWorthAThread = 8e6;

    // No more threads than a loop of `work` multiply-adds can repay.
    Workers for_work(double work) const {
        return {Index(std::clamp(work / kWorthAThread, 1.0, double(threads))), poll};
    }

    // Calls task(0, worker) … task(count − 1, worker). Tasks start in order, and a started task is never cancelled, so
    // a task may wait for earlier ones.
    template <class Task> void run(Index count, Task task) const {
        std::atomic<Index> next = 0;
        std::exception_ptr error;
        std::once_flag first_error;
        const auto work = [&](Index worker) {
            try {
                for (Index i; (i = next++) < count;) {
                    task(i, worker);
                    if (worker == 0) poll();
                }
            } catch (...) {
                std::call_once(first_error, [&] { error = std::current_exception(); });
                next = count;
            }
        };
        std::vector<std::thread> team;
        try {
            for (Index worker = 1; worker < std::min(threads, count); ++worker) team.emplace_back(work, worker);
        } catch (const std::system_error&) {  // the threads that did start do all the work
        }
        work(0);
        for (auto& thread : team) thread.join();
        if (error) std::rethrow_exception(error);
    }

    // Calls task(first, size, worker) for each block of kTile rows.
    template <class Task> void run_blocks(Index rows, Task task) const {
        run(block_count(rows),
            [&](Index block, Index worker) { task(block * kTile, block_size(rows, block), worker); });
    }
};

// Memory of each worker's own.
template <class T> class Scratch {
public:
    Scratch(const Workers& workers, Index size) : size_(round_up(size, 16)), buffer_(workers.threads * size_) {}
    T* operator[](Index worker) const { return buffer_.data() + worker * size_; }

private:
    Index size_;
    Buffer<T> buffer_;
};

// Counters by which tasks wait for earlier ones. Fixing the order of their sums makes results the same on any number
// of threads.
class Progress {
public:
    explicit Progress(Index counters) : counts_(counters) {}

    void wait(Index counter, Index count) {
        const auto ready = [&] { return counts_[counter].load() >= count; };
        for (int spin = 0; spin < 20'000; ++spin)  // most waits are shorter than a sleep
            if (ready()) return;
        std::unique_lock lock(mutex_);
        changed_.wait(lock, ready);
    }

    // Advances a counter when it goes out of scope, so that a task that throws leaves nobody waiting.
    struct Step {
        Step(Progress& of, Index which) : progress(of), counter(which) {}
        Progress& progress;
        Index counter;
        ~Step() {
            std::lock_guard lock(progress.mutex_);
            ++progress.counts_[counter];
            progress.changed_.notify_all();
        }
    };

private:
    std::vector<std::atomic<Index>> counts_;
    std::mutex mutex_;
    std::condition_variable changed_;
};

}  // namespace sshda
