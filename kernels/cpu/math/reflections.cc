#include "kernels/cpu/math/reflections.h"

#include <Eigen/Householder>
#include <numeric>

#include "core/work.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/vector_updates.h"

namespace tfmini {
namespace {

constexpr int64_t kGroup = 32;  // So many reflections are applied at once.

}  // namespace

void Reflections::Add() {
  const int64_t k = std::ssize(factors);
  double diagonal = 0;
  packed.col(k).tail(packed.rows() - k).makeHouseholderInPlace(factors.emplace_back(), diagonal);
  packed(k, k) = diagonal;
}

void Reflections::Apply(int64_t k, WorkMatrix& x, int64_t first, int64_t end) const {
  CheckStop();
  const double* const normal = &packed(k, k) + 1;
  const int64_t size = x.rows() - k - 1;
  for (int64_t j = first; j < end; ++j) {
    double* const column = &x(k, j);
    const double amount = factors[k] * (*column + Dot(normal, column + 1, size));
    *column -= amount;
    AddMultiple(-amount, normal, column + 1, size);
  }
}

// With the normals as the columns of V, the amounts of all follow from V' x and V' V. To Gemm, which is row-major, each
// matrix is its transpose.
void Reflections::ApplyAll(int64_t k, int64_t k_end, bool in_order, WorkMatrix& x, int64_t first) const {
  const int64_t count = k_end - k;
  const int64_t columns = x.cols() - first;
  const auto turn = [&](int64_t step) { return in_order ? step : count - 1 - step; };
  if (columns < kGroup) {
    for (int64_t step = 0; step < count; ++step) Apply(k + turn(step), x, first, x.cols());
    return;
  }
  const int64_t size = x.rows() - k;
  const WorkMatrix normals = packed.block(k, k, size, count).triangularView<Eigen::UnitLower>();
  const MatrixRef<double> by_rows = {normals.data(), size};
  const MatrixRef<double> by_columns = {normals.data(), size, true};
  WorkMatrix overlaps(count, count);
  Gemm(count, count, size, by_rows, by_columns, overlaps.data(), count);
  WorkMatrix found(count, columns);
  Gemm<double>(columns, count, size, {&x(k, first), x.rows()}, by_columns, found.data(), count);
  WorkMatrix amounts = found.transpose();
  for (int64_t step = 0; step < count; ++step) {
    const int64_t i = turn(step);
    for (int64_t before = 0; before < step; ++before) {
      AddMultiple(-overlaps(i, turn(before)), &amounts(0, turn(before)), &amounts(0, i), columns);
    }
    amounts.col(i) *= factors[k + i];
  }
  SubtractProduct<double>(columns, size, count, {amounts.data(), columns, true}, by_rows, &x(k, first), x.rows());
}

WorkMatrix Reflections::Times(int64_t columns, const WorkMatrix& corner) const {
  WorkMatrix product = WorkMatrix::Identity(packed.rows(), columns);
  product.topLeftCorner(corner.rows(), corner.cols()) = corner;
  for (int64_t end = std::ssize(factors), k = 0; end > 0; end = k) {
    k = (end - 1) / kGroup * kGroup;
    ApplyAll(k, end, /*in_order=*/false, product, corner.size() == 0 ? k : 0);
  }
  return product;
}

QrFactors::QrFactors(WorkMatrix a, bool pivots) : Reflections(std::move(a)), order(packed.cols()) {
  std::iota(order.begin(), order.end(), 0);
  const int64_t count = std::min(packed.rows(), packed.cols());
  // A pivot is chosen among columns that have had all reflections so far.
  const int64_t group = pivots ? packed.cols() : kGroup;
  for (int64_t first = 0; first < count; first += group) {
    const int64_t end = std::min(first + group, packed.cols());
    for (int64_t k = first; k < std::min(end, count); ++k) {
      Eigen::Index longest = 0;
      if (pivots) packed.bottomRightCorner(packed.rows() - k, end - k).colwise().squaredNorm().maxCoeff(&longest);
      packed.col(k).swap(packed.col(k + longest));
      std::swap(order[k], order[k + longest]);
      Add();
      Apply(k, packed, k + 1, end);
    }
    ApplyAll(first, std::min(end, count), /*in_order=*/true, packed, end);
  }
}

}  // namespace tfmini
