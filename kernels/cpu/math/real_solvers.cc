#include "kernels/cpu/math/solvers-inl.h"

template struct tfmini::Solvers<double>;
