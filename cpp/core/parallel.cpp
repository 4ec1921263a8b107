#include "core/parallel.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

namespace gcade {

namespace {

thread_local const Team* joined = nullptr;

// PF_FORKNOEXEC, in the ninth field of Linux's /proc/self/stat.
bool flagged_as_fork() {
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  return fields >> flags && flags & 0x40;
}

const bool loaded_in_fork = flagged_as_fork();
const pid_t first_process = getpid();

#ifdef _OPENMP
// The thread that came through such a fork may hold the pool of a libgomp that it shares with PyTorch, whose threads
// did not come through.
bool holds_dead_pool() {
#ifdef __linux__
  return loaded_in_fork && syscall(SYS_gettid) == getpid();
#else
  return false;
#endif
}

// libgomp hangs in a forked child unless the parent gives up its thread pool first, whoever started it.
void give_up_pool() {
  if (!holds_dead_pool()) omp_pause_resource_all(omp_pause_soft);
}
[[maybe_unused]] const int registered = pthread_atfork(give_up_pool, nullptr, nullptr);
#endif

}  // namespace

bool forked() { return loaded_in_fork || getpid() != first_process; }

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
    std::atomic<bool> failed{false};
    std::exception_ptr error;
    const auto region = [&] {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
      for (int64_t i = 0; i < count; ++i) {
        try {
          if (!failed) task(i);
        } catch (...) {
          if (!failed.exchange(true)) error = std::current_exception();
        }
      }
    };
    holds_dead_pool() ? std::thread(region).join() : region();
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  for (int64_t i = 0; i < count; ++i) task(i);
}

}  // namespace gcade
