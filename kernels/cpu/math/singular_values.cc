#include "kernels/cpu/math/singular_values.h"

#include <Eigen/SVD>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/errors.h"
#include "core/work.h"
#include "kernels/cpu/math/vector_updates.h"

namespace tfmini {
namespace {

using Vectors = SingularValues::Vectors;

// Below this size, it takes TensorFlow's steps, so that the vectors' signs agree too.
constexpr int64_t kLeastForGolubKahan = 16;

// Reflections make a square matrix bidiagonal, and rotations then make it diagonal.
class GolubKahan {
 public:
  GolubKahan(const WorkMatrix& a, bool has_vectors, SingularValues& result)
      : n_(a.rows()), has_vectors_(has_vectors), u_(result.u), v_(result.v), diagonal_(n_), above_(n_) {
    Bidiagonalize(a);
    Diagonalize();
    std::vector<int64_t> order(n_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [this](int64_t i) { return std::abs(diagonal_[i]); });
    const WorkMatrix u = u_;
    const WorkMatrix v = v_;
    for (int64_t i = 0; i < n_; ++i) {
      result.s(i) = std::abs(diagonal_[order[i]]);
      if (!has_vectors) continue;
      u_.col(i) = u.col(order[i]);
      v_.col(i) = v.col(order[i]) * (diagonal_[order[i]] < 0 ? -1 : 1);
    }
  }

 private:
  // It turns (x, y) into (length, 0).
  struct Rotation {
    Rotation(double x, double y) : length(std::sqrt(x * x + y * y)) {
      if (length < 1e-140) length = std::hypot(x, y);
      if (length > 0) std::tie(cosine, sine) = std::pair(x / length, y / length);
    }
    void Apply(double& x, double& y) const { std::tie(x, y) = std::pair(cosine * x + sine * y, cosine * y - sine * x); }

    double length;
    double cosine = 1;
    double sine = 0;
  };

  void Record(const Rotation& rotation, WorkMatrix& vectors, int64_t i, int64_t j) const {
    if (has_vectors_) Rotate(rotation.cosine, rotation.sine, &vectors(0, i), &vectors(0, j), n_);
  }

  void Bidiagonalize(const WorkMatrix& a) {
    Reflections left(a);
    Reflections right(WorkMatrix::Zero(n_ - 1, n_ - 1));  // They leave the first column alone.
    WorkMatrix& rest = left.packed;
    std::vector<double> amounts(n_);
    for (int64_t k = 0; k < n_; ++k) {
      left.Add();
      left.Apply(k, rest, k + 1, n_);
      diagonal_[k] = rest(k, k);
      const int64_t size = n_ - k - 1;
      if (size == 0) break;
      right.packed.col(k).tail(size) = rest.row(k).tail(size).transpose();
      right.Add();
      above_[k] = right.packed(k, k);
      const auto normal = [&](int64_t j) { return j == 0 ? 1 : right.packed(k + j, k); };
      std::ranges::fill(amounts, 0);
      for (int64_t j = 0; j < size; ++j) AddMultiple(normal(j), &rest(k + 1, k + 1 + j), amounts.data(), size);
      for (int64_t j = 0; j < size; ++j)
        AddMultiple(-right.factors[k] * normal(j), amounts.data(), &rest(k + 1, k + 1 + j), size);
    }
    if (!has_vectors_) return;
    u_ = left.Times(n_);
    v_ = WorkMatrix::Identity(n_, n_);
    v_.bottomRightCorner(n_ - 1, n_ - 1) = right.Times(n_ - 1);
  }

  void Diagonalize() {
    double norm = 0;
    for (int64_t i = 0; i < n_; ++i) norm = std::max(norm, std::abs(diagonal_[i]) + std::abs(above_[i]));
    const auto is_negligible = [&](double x) { return std::abs(x) <= norm * std::numeric_limits<double>::epsilon(); };
    for (int64_t last = n_ - 1, steps = 0; last > 0; ++steps) {
      CheckStop();
      if (steps > 100 * n_) Fail("the singular values do not converge");
      int64_t first = last;
      while (first > 0 && !is_negligible(above_[first - 1]) && !is_negligible(diagonal_[first - 1])) --first;
      if (first > 0 && !is_negligible(above_[first - 1])) ClearRow(first - 1, last);
      if (first > 0) above_[first - 1] = 0;
      first == last ? void(--last) : Chase(first, last);
    }
  }

  // For a row with a diagonal of 0, whose other element moves to the right and out.
  void ClearRow(int64_t row, int64_t last) {
    double stray = above_[row];
    diagonal_[row] = 0;
    for (int64_t i = row + 1; i <= last; ++i) {
      const Rotation rotation(diagonal_[i], std::exchange(stray, 0));
      diagonal_[i] = rotation.length;
      rotation.Apply(above_[i], stray);
      Record(rotation, u_, i, row);
    }
  }

  // One QR step of B' B, with Wilkinson's shift, done on B itself.
  void Chase(int64_t first, int64_t last) {
    const auto square = [](double x) { return x * x; };
    const double top = square(diagonal_[last - 1]) + (last - 1 > first ? square(above_[last - 2]) : 0);
    const double bottom = square(diagonal_[last]) + square(above_[last - 1]);
    const double across = diagonal_[last - 1] * above_[last - 1];
    const double gap = (top - bottom) / 2;
    const double shift = bottom - square(across) / (gap + std::copysign(std::hypot(gap, across), gap));
    double kept = square(diagonal_[first]) - shift;
    double bulge = diagonal_[first] * above_[first];
    for (int64_t i = first; i < last; ++i) {
      const Rotation columns(kept, std::exchange(bulge, 0));
      if (i > first) above_[i - 1] = columns.length;
      columns.Apply(diagonal_[i], above_[i]);
      columns.Apply(bulge, diagonal_[i + 1]);
      Record(columns, v_, i, i + 1);
      const Rotation rows(diagonal_[i], std::exchange(bulge, 0));
      diagonal_[i] = rows.length;
      rows.Apply(above_[i], diagonal_[i + 1]);
      rows.Apply(bulge, above_[i + 1]);
      Record(rows, u_, i, i + 1);
      kept = above_[i];
    }
  }

  int64_t n_;
  bool has_vectors_;
  WorkMatrix& u_;
  WorkMatrix& v_;
  std::vector<double> diagonal_;
  std::vector<double> above_;  // The last is 0, and so is the last of each block that has come apart.
};

void OfSquare(const WorkMatrix& a, Vectors vectors, SingularValues& result) {
  if (a.rows() >= kLeastForGolubKahan) return static_cast<void>(GolubKahan(a, vectors != Vectors::kNone, result));
  const Eigen::JacobiSVD<WorkMatrix, Eigen::NoQRPreconditioner> svd(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
  result.s = svd.singularValues();
  result.u = svd.matrixU();
  result.v = svd.matrixV();
}

void OfOblong(const WorkMatrix& a, Vectors vectors, SingularValues& result) {
  const bool tall = a.rows() > a.cols();
  const int64_t least = result.s.size();
  const auto upright = [tall](const WorkMatrix& x) { return tall ? x : WorkMatrix(x.transpose()); };
  const QrFactors qr(upright(a), /*pivots=*/least < kLeastForGolubKahan);
  OfSquare(upright(qr.R(least)), vectors, result);
  if (vectors == Vectors::kNone) return;
  WorkMatrix& long_side = tall ? result.u : result.v;
  WorkMatrix& short_side = tall ? result.v : result.u;
  long_side = qr.Times(vectors == Vectors::kFull ? std::max(a.rows(), a.cols()) : least, long_side);
  const WorkMatrix pivoted = short_side;
  for (int64_t i = 0; i < least; ++i) short_side.row(qr.order[i]) = pivoted.row(i);
}

}  // namespace

SingularValues::SingularValues(const WorkMatrix& a, Vectors vectors) {
  const int64_t least = std::min(a.rows(), a.cols());
  const int64_t kept = vectors == Vectors::kNone ? 0 : least;
  u = WorkMatrix::Identity(a.rows(), vectors == Vectors::kFull ? a.rows() : kept);
  v = WorkMatrix::Identity(a.cols(), vectors == Vectors::kFull ? a.cols() : kept);
  s = WorkMatrix::Zero(least, 1);
  if (least == 0) return;
  const double scale = std::max(a.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  if (!a.allFinite()) {
    for (WorkMatrix* part : {&s, &u, &v}) part->fill(std::numeric_limits<double>::quiet_NaN());
  } else {
    (a.rows() == a.cols() ? OfSquare : OfOblong)(a / scale, vectors, *this);
  }
  s *= scale;
}

}  // namespace tfmini
