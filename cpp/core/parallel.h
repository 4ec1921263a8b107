// The one place that starts threads.
#pragma once

#include <cstdint>
#include <functional>

namespace gcade {

// Calls task(i) for 0 <= i < count on at most `threads` threads, in no fixed order, so results must not depend on it.
// The first exception that a task throws stops the remaining tasks and is thrown again here.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& task);

}  // namespace gcade
