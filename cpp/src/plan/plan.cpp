#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>

namespace dualfit::detail {
namespace {

constexpr double kRelativeTolerance = 1e-6;

void add_terms(std::vector<Term>& terms, const std::vector<Term>& more, double factor) {
  for (const Term& term : more) {
    auto same = std::find_if(terms.begin(), terms.end(),
                             [&](const Term& t) { return t.index == term.index; });
    if (same == terms.end()) same = terms.insert(same, {term.index, 0});
    same->weight += factor * term.weight;
    if (same->weight == 0) terms.erase(same);
  }
}

/// As std::max, but a NaN is never lost.
double largest(double a, double b) { return std::isnan(b) || b > a ? b : a; }

double divided(double above, double below) { return below > 0 ? above / below : kNaN; }

Line judged(const Entry& entry, Line line) {
  const double room = entry.sign() * (line.limit - line.value) + 0.0;
  line.slack = line.relation == Relation::equal ? -std::abs(room) : room;
  line.met = line.slack >= -entry.tolerance();
  return line;
}

}  // namespace

void Form::add(const Form& other, double factor) {
  constant += factor * other.constant;
  add_terms(means, other.means, factor);
  add_terms(auxiliaries, other.auxiliaries, factor);
}

void Expression::add(const Expression& other, double factor) {
  form.add(other.form, factor);
  for (const Maximum& maximum : other.maxima) {
    if (factor != 0) maxima.push_back({factor * maximum.weight, maximum.pieces});
  }
}

Line Entry::at(double given) const {
  Line own = line;
  own.value = given;
  return judged(*this, std::move(own));
}

double Entry::tolerance() const {
  return rate || kind == Kind::function
             ? 0
             : kRelativeTolerance * (line.limit != 0 ? std::abs(line.limit) : unit);
}

void Plan::set_offsets(std::vector<double> given) {
  if (std::all_of(given.begin(), given.end(), [](double x) { return x == 0; })) given.clear();
  offsets = std::move(given);
  for (Loss& loss : losses) {
    if (!loss.is(LossType::rate)) loss.offsets = offsets;
  }
}

double Plan::value(const Form& form, const Values& at) const {
  double total = form.constant;
  // A rate must round as count / rows does, since it is held to its limit with no tolerance.
  for (const Term& term : form.means)
    total += term.weight * (at.sums[term.index] / means[term.index].weight);
  for (const Term& term : form.auxiliaries) total += term.weight * at.auxiliaries[term.index];
  return total;
}

double Plan::value(const Expression& expression, const Values& at) const {
  double total = value(expression.form, at);
  for (const Expression::Maximum& maximum : expression.maxima) {
    double top = -kInfinity;
    for (const Expression& piece : maximum.pieces) top = largest(top, value(piece, at));
    total += maximum.weight * top;
  }
  return total;
}

double Plan::objective_at(const Values& at) const {
  return quotient ? divided(value(quotient->first, at), value(quotient->second, at))
                  : value(objective, at);
}

void Plan::move_tangent(const Values& at) {
  const double now = objective_at(at), below = value(quotient->second, at);
  if (std::isnan(now)) return;
  objective = {{now, {}, {}}, {}};
  objective.form.add(quotient->first, 1 / below);
  objective.form.add(quotient->second, -now / below);
}

Line Plan::line(const Entry& entry, const Values& at) const {
  Line line = entry.line;
  line.value = entry.kind == Entry::Kind::plain      ? value(entry.value, at)
               : entry.kind == Entry::Kind::function ? line.value
                                                     : kNaN;
  if (entry.kind == Entry::Kind::precision) {
    double below = 0;
    for (const Term& term : entry.parts[1].means) below += term.weight * at.sums[term.index];
    line.value = divided(at.sums[entry.parts[0].means[0].index], below);
    line.rows = static_cast<std::size_t>(
        std::lround(value(entry.parts[1], at) * static_cast<double>(line.rows)));
  } else if (entry.kind == Entry::Kind::balance) {
    line.value = divided(value(entry.parts[0], at), value(entry.parts[1], at));
  } else if (entry.kind == Entry::Kind::ratio) {
    double top = -kInfinity, bottom = -kInfinity;
    for (std::size_t g = 0; g < entry.parts.size(); ++g) {
      top = largest(top, value(entry.parts[g], at) + entry.rise(g, 1));
      bottom = largest(bottom, -value(entry.parts[g], at) - entry.rise(g, -1));
    }
    line.value = divided(-bottom, top);
  }
  return judged(entry, std::move(line));
}

std::vector<double> Plan::entry_multipliers(const std::vector<double>& multipliers,
                                            const Values& at) const {
  std::vector<double> totals(entries.size(), 0.0);
  for (std::size_t i = 0; i < inequalities.size(); ++i) {
    if (inequalities[i].entry < 0) continue;
    totals[inequalities[i].entry] +=
        multipliers[i] * unit / inequalities[i].unit * value(inequalities[i].relaxation, at);
  }
  return totals;
}

void Plan::add_weights(const Form& form, double factor, double* weights) const {
  for (const Term& term : form.means)
    weights[term.index] += factor * term.weight / means[term.index].weight;
}

double Plan::unit_of(const Form& form) const {
  double size = 0;
  for (const Term& term : form.means) {
    const Loss& loss = losses[means[term.index].loss];
    if (loss.auxiliary < 0) size = std::max(size, std::abs(term.weight) * loss.unit);
  }
  for (const Term& term : form.auxiliaries)
    size = std::max(size, std::abs(term.weight) * auxiliaries[term.index].unit);
  return size;
}

double Plan::unit_of(const Entry& entry) const {
  const double size = entry.parts.empty() ? unit_of(entry.value) : unit_of(entry.parts[0]);
  return size == 0 ? 1 : size;
}

double Plan::unit_of(const Expression& expression) const {
  double size = unit_of(expression.form);
  for (const Expression::Maximum& maximum : expression.maxima) {
    for (const Expression& piece : maximum.pieces)
      size = std::max(size, std::abs(maximum.weight) * unit_of(piece));
  }
  return size;
}

double Plan::floor(const Expression& expression) const {
  const Form& form = expression.form;
  const auto never_negative = [&](const Term& term) {
    return term.weight >= 0 && losses[means[term.index].loss].is(LossType::grows);
  };
  const bool plain = expression.maxima.empty() && form.auxiliaries.empty();
  return plain && std::all_of(form.means.begin(), form.means.end(), never_negative) ? form.constant
                                                                                    : -kInfinity;
}

bool Plan::convex() const {
  const auto convex_form = [this](const Form& form, bool equality) {
    return std::all_of(form.means.begin(), form.means.end(), [&](const Term& term) {
      const Loss& loss = losses[means[term.index].loss];
      if (means[term.index].but > 0.0) return false;
      return loss.affine() || loss.is(LossType::constant) ||
             (loss.convex() && term.weight > 0 && !equality);
    });
  };
  return convex_form(goal, false) &&
         std::all_of(inequalities.begin(), inequalities.end(),
                     [&](const Inequality& row) { return convex_form(row.form, row.equality); }) &&
         std::all_of(entries.begin(), entries.end(), [](const Entry& e) {
           return e.kind == Entry::Kind::plain || e.kind == Entry::Kind::function ||
                  e.kind == Entry::Kind::balance;
         });
}

bool Plan::has(unsigned trait) const {
  return std::any_of(losses.begin(), losses.end(),
                     [trait](const Loss& loss) { return loss.is(trait); });
}

int Plan::every(const Entry& entry) const {
  const std::vector<Term>& terms = entry.value.form.means;
  return terms.size() == 1 && means[terms[0].index].but ? terms[0].index : -1;
}

bool Plan::has_every() const {
  return std::any_of(entries.begin(), entries.end(),
                     [this](const Entry& e) { return every(e) >= 0; });
}

bool Plan::kinked() const {
  return std::any_of(losses.begin(), losses.end(), [](const Loss& loss) { return loss.kinked(); });
}

}  // namespace dualfit::detail
