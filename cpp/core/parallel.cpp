#include "core/parallel.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

#include <algorithm>
#include <exception>
#include <stdexcept>

namespace gcade {

namespace {

thread_local const Team* joined = nullptr;

}  // namespace

void Team::join() { ++members_, joined = this; }
void Team::leave() { --members_, joined = nullptr; }

void parallel_for(int64_t count, [[maybe_unused]] int threads, const std::function<void(int64_t)>& work) {
  // OpenMP's threads spin while they wait, so more of them than cores is far slower than fewer.
  if (joined) threads = std::min(threads, joined->share());
  const auto task = [&work, team = joined](int64_t i) {
    if (team && team->cancelled()) throw std::runtime_error("the work was cancelled");
    work(i);
  };
#ifdef _OPENMP
  if (threads > 1 && count > 1) {
    // libgomp hangs in a forked child unless the parent gives up its thread pool first.
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
    std::atomic<bool> failed{false};
    std::exception_ptr error;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t i = 0; i < count; ++i) {
      try {
        if (!failed) task(i);
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
    }
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  for (int64_t i = 0; i < count; ++i) task(i);
}

}  // namespace gcade
