// Compiled once per instruction set, with GCADE_TABLE and GCADE_TABLE_NAME defined.
#include "simd/kernels.h"

#include "simd/boost.h"
#include "simd/haralick.h"
#include "simd/hessian.h"
#include "simd/projections.h"
#include "simd/resample.h"
#include "simd/rows.h"
#include "simd/sieve.h"
#include "simd/windows.h"

namespace gcade {

extern const Kernels GCADE_TABLE;
const Kernels GCADE_TABLE = {
    GCADE_TABLE_NAME,
    widen_rows,
    filter_rows,
    extreme,
    subtract_floats,
    subtract_levels,
    copy_levels,
    rescale,
    order_statistics,
    weighted_moments,
    hessian,
    optimum_scale,
    integrate_first,
    integrate_power,
    moments,
    haar,
    count_neighbours,
    haralick,
    widen_span,
    mix_rows,
    finish_row,
    interpolate,
    project_patch,
    pack,
    keep,
    predict,
    logistic,
    bin_rows,
    best_splits,
};

}  // namespace gcade
