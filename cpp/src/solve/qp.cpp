#include "solve/qp.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

/// A normal this near the span of the active ones, relative to its length, lies in it.
constexpr double kDependent = 1e-11;
constexpr double kWellApart = 1e-6;  // a guess at the active ones takes none that is nearer

/// The first rows of a matrix. Products with many of them go through the wide kernels.
class TopRows {
 public:
  TopRows(const Matrix& matrix, Eigen::Index count)
      : matrix_(matrix), count_(static_cast<int>(count)) {
    constexpr Eigen::Index kMany = 4096;
    if (count * matrix.cols() >= kMany && matrix.cols() % simd::kPad == 0)
      no_entries_.resize(count + 1);
  }

  Vector times(const Vector& x) const {
    if (no_entries_.empty()) return matrix_.topRows(count_) * x;
    Vector out(count_);
    simd::kernels().score(rows(), x.data(), out.data());
    return out;
  }
  Vector combined(const Vector& factors) const {
    if (no_entries_.empty()) return matrix_.topRows(count_).transpose() * factors;
    Vector out = Vector::Zero(matrix_.cols());
    simd::kernels().scatter(rows(), count_, nullptr, nullptr, factors.data(), out.data(), 0);
    return out;
  }

 private:
  simd::Rows<double> rows() const {
    return {count_,
            static_cast<int>(matrix_.cols()),
            matrix_.data(),
            {no_entries_.data(), nullptr, nullptr}};
  }

  const Matrix& matrix_;
  int count_;
  std::vector<std::int32_t> no_entries_;
};

/// The QR factors of the active inequalities, which stay linearly independent.
class ActiveSet {
 public:
  ActiveSet(Eigen::Index most, Eigen::Index size) : q_(most, size), r_(Matrix::Zero(most, most)) {}

  std::vector<Eigen::Index> members;
  Eigen::Index count() const { return static_cast<Eigen::Index>(members.size()); }
  bool full() const { return count() == q_.rows(); }

  /// normal = Q' along + rest. Once leaves too much of Q in a small rest, so it is done twice.
  void split(const Vector& normal, Vector& along, Vector& rest) const {
    const TopRows q(q_, count());
    along = q.times(normal);
    rest = normal - q.combined(along);
    const Vector again = q.times(rest);
    rest -= q.combined(again);
    along += again;
  }

  /// The combination of the active inequalities that makes Q' along.
  Vector combination(Vector along) const {
    for (Eigen::Index i = count() - 1; i >= 0; --i) {
      const Eigen::Index right = count() - i - 1;
      along[i] = (along[i] - r_.row(i).segment(i + 1, right).dot(along.tail(right))) / r_(i, i);
    }
    return along;
  }

  /// The change in the step and the active multipliers that takes `residuals` off the active
  /// inequalities.
  void cancel(Vector residuals, Vector& step, Vector& multipliers) const {
    for (Eigen::Index i = 0; i < count(); ++i) {
      residuals[i] = (residuals[i] - r_.col(i).head(i).dot(residuals.head(i))) / r_(i, i);
    }
    step -= TopRows(q_, count()).combined(residuals);
    const Vector change = combination(residuals);
    for (Eigen::Index i = 0; i < count(); ++i) multipliers[members[i]] += change[i];
  }

  void add(Eigen::Index which, const Vector& along, const Vector& rest) {
    const Eigen::Index k = count();
    r_.col(k).head(k) = along;
    r_(k, k) = rest.norm();
    q_.row(k) = rest / r_(k, k);
    members.push_back(which);
  }

  void remove(Eigen::Index place) {
    members.erase(members.begin() + place);
    for (Eigen::Index j = place; j < count(); ++j)
      r_.col(j).head(j + 2) = r_.col(j + 1).head(j + 2);
    for (Eigen::Index j = place; j < count(); ++j) {
      const double length = std::hypot(r_(j, j), r_(j + 1, j));
      const double cosine = r_(j, j) / length, sine = r_(j + 1, j) / length;
      rotate(&r_(j, j), &r_(j + 1, j), count() - j, cosine, sine);
      rotate(&q_(j, 0), &q_(j + 1, 0), q_.cols(), cosine, sine);
    }
  }

 private:
  static void rotate(double* x, double* y, Eigen::Index length, double cosine, double sine) {
    for (Eigen::Index i = 0; i < length; ++i) {
      const double a = x[i], b = y[i];
      x[i] = cosine * a + sine * b;
      y[i] = cosine * b - sine * a;
    }
  }

  Matrix q_, r_;
};

class Solver {
 public:
  explicit Solver(const QuadraticProgram& program)
      : qp_(program),
        active_(qp_.extend ? qp_.b.cols() : std::min(qp_.b.rows(), qp_.b.cols()), qp_.b.cols()),
        lengths_(qp_.b.rowwise().norm()),
        step_(-qp_.g),
        multipliers_(Vector::Zero(qp_.b.rows())) {}

  QuadraticSolution run(Team& team) {
    start_from(qp_.likely);
    for (Eigen::Index turn = 0; turn < 100 + 20 * qp_.b.rows(); ++turn) {
      team.poll();
      const Vector residuals = qp_.c + TopRows(qp_.b, qp_.b.rows()).times(step_);
      const Eigen::Index which = worst(residuals);
      if (which < 0 && extended()) continue;
      if (which < 0) break;
      enforce(which, residuals[which]);
      // Where curvature is slight the step is a small difference of large vectors, and drifts.
      hold_active();
      multipliers_ = multipliers_.cwiseMax(qp_.lower).cwiseMin(qp_.upper);
    }
    return {step_, multipliers_};
  }

 private:
  void hold_active() {
    Vector drift(active_.count());
    for (Eigen::Index i = 0; i < drift.size(); ++i) drift[i] = residual(active_.members[i]);
    active_.cancel(drift, step_, multipliers_);
  }

  /// Holds these as equalities, less any whose multipliers would then be out of bounds.
  void start_from(const std::vector<Eigen::Index>& likely) {
    Vector along, rest;
    for (Eigen::Index which : likely) {
      active_.split(qp_.b.row(which), along, rest);
      if (!active_.full() && rest.norm() > kWellApart * lengths_[which])
        active_.add(which, along, rest);
    }
    while (active_.count() > 0) {
      hold_active();
      const Vector past =
          (qp_.lower - multipliers_).cwiseMax(multipliers_ - qp_.upper).cwiseProduct(lengths_);
      Eigen::Index worst = 0;
      if (!(past.maxCoeff(&worst) > 0)) return;
      active_.remove(std::find(active_.members.begin(), active_.members.end(), worst) -
                     active_.members.begin());
      step_ = -qp_.g, multipliers_.setZero();
    }
  }

  bool extended() {
    if (!qp_.extend || !qp_.extend(step_)) return false;
    const Eigen::Index added = qp_.b.rows() - lengths_.size();
    lengths_.conservativeResize(qp_.b.rows()), multipliers_.conservativeResize(qp_.b.rows());
    lengths_.tail(added) = qp_.b.bottomRows(added).rowwise().norm();
    multipliers_.tail(added).setZero();
    return true;
  }

  double residual(Eigen::Index which) const { return qp_.c[which] + qp_.b.row(which).dot(step_); }

  /// The inequality that is farthest from holding, among those whose multiplier can move; or -1.
  Eigen::Index worst(Vector residuals) const {
    for (Eigen::Index which : active_.members) residuals[which] = 0;
    const double reach = step_.norm();
    Eigen::Index found = -1;
    double farthest = 0;
    for (Eigen::Index i = 0; i < residuals.size(); ++i) {
      const bool movable =
          residuals[i] > 0 ? multipliers_[i] < qp_.upper[i] : multipliers_[i] > qp_.lower[i];
      if (!movable || std::abs(residuals[i]) <= 1e-13 + 1e-14 * lengths_[i] * reach) continue;
      const double distance = std::abs(residuals[i]) / (lengths_[i] + 1e-100);
      if (distance > farthest) farthest = distance, found = i;
    }
    return found;
  }

  /// How far a multiplier can go at this speed before it meets a bound.
  double room(Eigen::Index which, double speed) const {
    return speed == 0 ? kInfinity
                      : ((speed > 0 ? qp_.upper : qp_.lower)[which] - multipliers_[which]) / speed;
  }

  /// Moves an inequality's multiplier, with the active inequalities held, until the inequality
  /// holds or it meets its bound.
  void enforce(Eigen::Index which, double violation) {
    const double sign = violation > 0 ? 1 : -1;
    for (Vector along, rest;;) {
      active_.split(qp_.b.row(which), along, rest);
      if (active_.full() || rest.norm() <= kDependent * lengths_[which]) rest.setZero();
      const Vector speeds = -sign * active_.combination(along);
      const double gain = rest.squaredNorm();
      const double to_hold = gain > 0 ? std::max(sign * violation, 0.0) / gain : kInfinity;
      double length = std::min(to_hold, room(which, sign));
      Eigen::Index blocking = -1;
      for (Eigen::Index i = 0; i < speeds.size(); ++i) {
        if (const double free = room(active_.members[i], speeds[i]); free < length)
          length = free, blocking = i;
      }
      step_ -= sign * length * rest;
      violation -= sign * length * gain;
      multipliers_[which] += sign * length;
      for (Eigen::Index i = 0; i < speeds.size(); ++i)
        multipliers_[active_.members[i]] += length * speeds[i];
      if (blocking < 0)
        return length == to_hold ? active_.add(which, along, rest) : put_at_bound(which, sign);
      put_at_bound(active_.members[blocking], speeds[blocking]);
      active_.remove(blocking);
    }
  }

  void put_at_bound(Eigen::Index which, double speed) {
    multipliers_[which] = (speed > 0 ? qp_.upper : qp_.lower)[which];
  }

  const QuadraticProgram& qp_;
  ActiveSet active_;
  Vector lengths_, step_, multipliers_;
};

}  // namespace

QuadraticSolution solve(Team& team, const QuadraticProgram& program) {
  return Solver(program).run(team);
}

}  // namespace dualfit::detail
