// QR decomposition by Householder's reflections, in double precision.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace tfmini {

// All work is on column-major copies, so Eigen compiles its code for one storage order.
using WorkMatrix = Eigen::MatrixXd;

// A product of reflections, of which number k leaves the first k rows alone.
struct Reflections {
  explicit Reflections(WorkMatrix matrix) : packed(std::move(matrix)) {}

  // Adds the one that clears the next column of `packed` below the diagonal.
  void Add();
  // Reflects columns [first, end) of x.
  void Apply(int64_t k, WorkMatrix& x, int64_t first, int64_t end) const;
  // The same with those from `k` to `k_end`, and all columns from `first` on. Without `in_order`, the last comes first.
  void ApplyAll(int64_t k, int64_t k_end, bool in_order, WorkMatrix& x, int64_t first) const;

  // Their product times the matrix of `columns` columns that is `corner` at the top left and the identity elsewhere.
  WorkMatrix Times(int64_t columns, const WorkMatrix& corner = {}) const;

  WorkMatrix packed;  // Below the diagonal, the normals without their leading 1.
  std::vector<double> factors;
};

// A = Q R, or with pivoting the same for A's columns in `order`. Q is the product of the reflections.
struct QrFactors : Reflections {
  QrFactors(WorkMatrix a, bool pivots);

  WorkMatrix R(int64_t rows) const { return packed.topRows(rows).triangularView<Eigen::Upper>(); }

  std::vector<int64_t> order;
};

}  // namespace tfmini
