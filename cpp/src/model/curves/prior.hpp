// How large a term's waves are believed to be, and how the data settle that.
//
// A wave's weight is normal, with a variance that is a sum of a few parts, such as a smooth one and
// a rough one. Each part's size maximises the marginal likelihood, by the multiplicative updates of
// Fellner and Schall, and is drawn towards its size in the other terms.
#pragma once

#include "model/curves/term.hpp"

namespace dualfit::detail {

/// What the rows say of one weight w, the others being free: exp(pull w - precision w^2 / 2).
struct Evidence {
  double pull = 0, precision = 0;
};

class Prior {
 public:
  enum Part { line, smooth, walk, noise, jump, level, smooth_pair, walk_pair, rough_pair, kParts };
  using Sizes = std::array<double, kParts>;

  /// Lists every wave that a term on these axes could have. The model has `columns` columns.
  Prior(const AdditiveTerm& term, int columns);

  int count() const { return count_of(waves_); }
  std::array<Wave, 2> waves(int i) const { return waves_[i].waves; }
  double variance(int i) const;
  /// Whether the model keeps this wave however little the rows ask for it.
  bool basic(int i) const { return waves_[i].floor > 0; }
  /// Whether the term's other waves can make this one.
  bool redundant(int i) const { return waves_[i].redundant; }

  /// Makes the cosines of up to so many half turns basic.
  void keep_cosines(const Axis& axis, int half_turns);
  /// Makes the waves of a pair of texts basic, so that a limit can move each of its cells.
  void keep_cells(int columns);

  /// For each output, a run of all the waves.
  std::vector<Evidence> evidence;
  Sizes sizes;
  double smoothing = 1;  ///< divides every variance

  /// Moves the sizes towards what the evidence and the `typical` ones favour.
  void update(const Sizes& typical, int steps);
  /// The log of the odds that the evidence gives the term, against its being 0.
  double log_odds() const;
  /// The effective number of parameters.
  double freedom() const;

  static Sizes first_sizes();
  /// The sizes that these priors have in common, with a floor for so much `precision` in all.
  static Sizes typical(const std::vector<const Prior*>& priors, double precision);

 private:
  static constexpr int kMixed = 3;
  /// A wave's variance is `floor`, plus its shares of the sizes of parts from `first` on.
  struct Mixture {
    std::array<Wave, 2> waves;
    Part first;
    std::array<double, kMixed> shares;
    double floor = 0;
    bool redundant = false;
  };

  void add_curve(const Axis& axis, double floor);
  void add_pair(const Axis& first, const Axis& second);

  std::vector<Mixture> waves_;
  std::array<bool, kParts> used_{};
};

}  // namespace dualfit::detail
