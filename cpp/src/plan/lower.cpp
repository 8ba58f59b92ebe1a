// Turns maxima and quotients into rows that are linear in the means. A gap between G groups becomes
// 2G rows and one auxiliary, not a row for each pair.
#include <algorithm>
#include <cmath>

#include "plan/plan.hpp"

namespace dualfit::detail {
namespace {

class Lowering {
 public:
  Lowering(Plan& plan, int entry) : plan_(plan), entry_(entry) {}

  /// A form that is at least the expression, and can be made equal to it.
  Form cover(const Expression& expression) {
    Form form = expression.form;
    for (const Expression::Maximum& maximum : expression.maxima)
      form.add(cap(maximum.pieces), maximum.weight);
    return form;
  }

  /// expression <= 0. Its last maximum needs no auxiliary: each piece takes its place in turn.
  void hold(Expression expression, const Form& relaxation, double unit) {
    if (expression.maxima.empty()) return add_row(expression.form, relaxation, unit);
    const Expression::Maximum last = std::move(expression.maxima.back());
    expression.maxima.pop_back();
    const Form rest = cover(expression);
    for (const Expression& piece : last.pieces) {
      Expression one{rest, {}};
      one.add(piece, last.weight);
      hold(std::move(one), relaxation, unit);
    }
  }

  void hold(const Entry& entry) {
    const double sign = entry.sign(), limit = entry.line.limit;
    const std::vector<Term>& terms = entry.value.form.means;
    if (!terms.empty() && plan_.losses[plan_.means[terms[0].index].loss].cap) return;
    Expression excess;
    if (entry.kind == Entry::Kind::plain) {
      excess.add(entry.value, sign);
      excess.form.constant -= sign * limit;
      hold(std::move(excess), {1, {}, {}}, entry.unit);
      plan_.inequalities.back().equality = entry.line.relation == Relation::equal;
    } else if (entry.kind == Entry::Kind::precision || entry.kind == Entry::Kind::balance) {
      excess.form.add(entry.parts[0], sign);
      excess.form.add(entry.parts[1], -sign * limit);
      add_row(excess.form, entry.parts[1], entry.unit);
      plan_.inequalities.back().equality = entry.line.relation == Relation::equal;
    } else if (entry.kind == Entry::Kind::ratio) {
      std::vector<Expression> pieces;
      for (const Form& part : entry.parts) pieces.push_back({part, {}});
      for (std::size_t g = 0; g < pieces.size(); ++g) pieces[g].form.constant += entry.rise(g, 1);
      const Form top = cap(pieces);
      for (std::size_t g = 0; g < pieces.size(); ++g) {
        Form shortfall{-entry.rise(g, -1), {}, {}};
        shortfall.add(top, limit);
        shortfall.add(entry.parts[g], -1);
        add_row(shortfall, top, entry.unit);
      }
    }
  }

 private:
  /// A new auxiliary that is at least each piece.
  Form cap(const std::vector<Expression>& pieces) {
    double unit = 0;
    for (const Expression& piece : pieces) unit = std::max(unit, plan_.unit_of(piece));
    if (unit == 0) unit = 1;
    const Form auxiliary{0, {}, {{count_of(plan_.auxiliaries), 1}}};
    plan_.auxiliaries.push_back({unit});
    for (Expression piece : pieces) {
      piece.form.add(auxiliary, -1);
      hold(std::move(piece), {}, unit);
    }
    return auxiliary;
  }

  void add_row(const Form& form, const Form& relaxation, double unit) {
    Inequality row{form, relaxation, entry_, false, unit, 0};
    for (const Term& term : form.means) {
      const Mean& mean = plan_.means[term.index];
      if (!plan_.losses[mean.loss].is(LossType::rate)) continue;
      row.grain =
          std::max(row.grain, std::abs(term.weight) / static_cast<double>(mean.rows) / unit);
    }
    plan_.inequalities.push_back(std::move(row));
  }

  Plan& plan_;
  int entry_;
};

}  // namespace

void lower(Plan& plan) {
  plan.inequalities.clear();
  while (!plan.auxiliaries.empty() && plan.auxiliaries.back().tail < 0) plan.auxiliaries.pop_back();
  plan.goal = Lowering(plan, -1).cover(plan.objective);
  for (int e = 0; e < count_of(plan.entries); ++e) Lowering(plan, e).hold(plan.entries[e]);
}

}  // namespace dualfit::detail
