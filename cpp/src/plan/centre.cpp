#include "plan/centre.hpp"

namespace dualfit::detail {
namespace {

/// How many times over a form lacks the origin.
double lack(const Plan& plan, const Form& form) {
  double total = 0;
  for (const Term& term : form.means)
    total += plan.losses[plan.means[term.index].loss].affine() ? term.weight : 0;
  return total;
}

/// What the pieces of a maximum all lack is taken outside it, where in a gap it cancels exactly.
double gather_lack(const Plan& plan, Expression& expression, double origin) {
  double total = lack(plan, expression.form);
  for (Expression::Maximum& maximum : expression.maxima) {
    std::optional<double> common;
    for (Expression& piece : maximum.pieces) {
      const double own = gather_lack(plan, piece, origin);
      common = common.value_or(own);
      piece.form.constant += (own - *common) * origin;
    }
    total += maximum.weight * *common;
  }
  return total;
}

}  // namespace

Plan with_centred_means(Plan plan, double origin) {
  for (Loss& loss : plan.losses) {
    if (loss.affine()) loss.parameter = origin;
  }
  const auto restore = [&](Expression& expression) {
    expression.form.constant += gather_lack(plan, expression, origin) * origin;
  };
  restore(plan.objective);
  for (Entry& entry : plan.entries) {
    restore(entry.value);
    for (Form& part : entry.parts) part.constant += lack(plan, part) * origin;
  }
  lower(plan);
  return plan;
}

Plan with_centred_scores(Plan plan, double origin) {
  for (Loss& loss : plan.losses) {
    if (loss.affine())
      loss.parameter = 0;
    else
      loss.origin = origin;
  }
  return plan;
}

}  // namespace dualfit::detail
