#include "solve/qp.hpp"

#include <cmath>

namespace dualfit::detail {
namespace {

/// A normal this near the span of the active ones, relative to its length, lies in it.
constexpr double kDependent = 1e-11;

/// The QR factors of the active inequalities, which stay linearly independent.
class ActiveSet {
 public:
  ActiveSet(Eigen::Index most, Eigen::Index size) : q_(most, size), r_(Matrix::Zero(most, most)) {}

  std::vector<Eigen::Index> members;
  Eigen::Index count() const { return static_cast<Eigen::Index>(members.size()); }
  bool full() const { return count() == q_.rows(); }

  /// normal = Q' along + rest. Once leaves too much of Q in a small rest, so it is done twice.
  void split(const Vector& normal, Vector& along, Vector& rest) const {
    along = q_.topRows(count()) * normal;
    rest = normal - q_.topRows(count()).transpose() * along;
    const Vector again = q_.topRows(count()) * rest;
    rest -= q_.topRows(count()).transpose() * again;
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
    step -= q_.topRows(count()).transpose() * residuals;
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
        active_(std::min(qp_.b.rows(), qp_.b.cols()), qp_.b.cols()),
        lengths_(qp_.b.rowwise().norm()),
        step_(-qp_.g),
        multipliers_(Vector::Zero(qp_.b.rows())) {}

  QuadraticSolution run(Team& team) {
    for (Eigen::Index turn = 0; turn < 100 + 20 * qp_.b.rows(); ++turn) {
      team.poll();
      const Vector residuals = qp_.c + qp_.b * step_;
      const Eigen::Index which = worst(residuals);
      if (which < 0) break;
      enforce(which, residuals[which]);
      // Where curvature is slight the step is a small difference of large vectors, and drifts.
      Vector drift(active_.count());
      for (Eigen::Index i = 0; i < drift.size(); ++i) drift[i] = residual(active_.members[i]);
      active_.cancel(drift, step_, multipliers_);
      multipliers_ = multipliers_.cwiseMax(qp_.lower).cwiseMin(qp_.upper);
    }
    return {step_, multipliers_};
  }

 private:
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
