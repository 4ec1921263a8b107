// The one place that starts threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace gcade {

// Calls task(i) for 0 <= i < count on at most `threads` threads, in no fixed order, so results must not depend on it.
// The first exception that a task throws stops the remaining tasks and is thrown again here.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& task);

// Lets one thread stop the work of others. Once it is set, parallel_for throws std::runtime_error between tasks on
// every thread that has called `watch`.
class Cancellation {
 public:
  void set() { *flag_ = true; }
  void watch() const;

 private:
  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace gcade
