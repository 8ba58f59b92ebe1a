// What a set of rows shows about each line of a plan, whatever gave the scores.
#pragma once

#include "certify/line_bounds.hpp"
#include "data/training_facts.hpp"

namespace dualfit::detail {

/// The side from which a line's limit is approached: 1 for an upper bound, and -1 for a lower.
inline int facing_side(const Entry& entry) { return entry.sign() > 0 ? 1 : -1; }

/// The width that a bound on `estimate` would have with `factor` times the rows.
double scaled_width(const Bound& bound, double estimate, double factor);

/// Every argument must outlive it.
class Certifier {
 public:
  /// `trained` is what training knew of the lines, and may be empty.
  Certifier(Team& team, const ScoreSource& source, const Plan& plan, const Partition& partition,
            const std::vector<TrainingLine>& trained, const CertifyOptions& options);
  Certifier(const Certifier&) = delete;

  Line estimate(const Entry& entry) const { return plan_.line(entry, losses_.values()); }
  /// As LineBounds::bound, with the thresholds of training.
  Bound bound(const Entry& entry, int side, double delta);

  /// Whether each testable line passes a test at level `delta`. If any of them is broken, that
  /// happens with probability at most `delta`, however many there are.
  bool all_hold(double delta);
  /// Whether these rows, and what was declared, let it be tested at all.
  bool testable(const Entry& entry) const;

  /// A line for each entry, and for each line of training that these rows lack. They take `share`
  /// of the risk that the confidence allows.
  Certificate certificate(double share = 1);
  const Plan& plan() const { return plan_; }
  const CertifyOptions& options() const { return options_; }

 private:
  const TrainingLine* trained(const Entry& entry) const;
  /// A line of the same constraint, for whatever group.
  const TrainingLine* any_trained(const Entry& entry) const;
  std::vector<std::string> missing_groups(const Entry& entry) const;
  CertificateLine judge(const Entry& entry, double delta);
  void judge_limit(const Entry& entry, double delta, CertificateLine& line);
  void judge_equality(const Entry& entry, double delta, CertificateLine& line);
  void advise(const Entry& entry, const Bound& facing, const Bound& nearer, double distance,
              CertificateLine& line) const;
  std::string range_remedy(const Entry& entry) const;
  void check_ranges() const;

  const Task& task_;
  const std::vector<TrainingLine>& trained_lines_;
  const Plan plan_;
  const CertifyOptions& options_;
  std::size_t rows_, units_;
  std::map<std::pair<std::size_t, std::string>, const TrainingLine*> trained_;
  std::vector<Interval> ranges_;
  RowLosses losses_;
  LineBounds bounds_;
};

/// What later certificates need of the lines, and of the `auxiliaries` that a model was trained to.
std::vector<TrainingLine> training_lines(const Plan& plan, const double* auxiliaries);

}  // namespace dualfit::detail
