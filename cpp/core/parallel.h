// The one place that starts threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace gcade {

// Calls task(i) for 0 <= i < count on at most `threads` threads, in no fixed order, so results must not depend on it.
// The first exception that a task throws stops the remaining tasks and is thrown again here.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& task);

// Whether this process is a fork that has run no new program, also where the fork came before gcade was loaded.
bool forked();

// Callers that work side by side on a budget of threads. Between `join` and `leave`, a caller's parallel loops take
// no more than an even share of it, and throw std::runtime_error between tasks once the team is cancelled.
class Team {
 public:
  explicit Team(int threads) : threads_(threads) {}

  void join();
  void leave();
  void cancel() { cancelled_ = true; }

  bool cancelled() const { return cancelled_; }
  int share() const { return threads_ / members_; }

 private:
  const int threads_;
  std::atomic<int> members_{0};
  std::atomic<bool> cancelled_{false};
};

}  // namespace gcade
