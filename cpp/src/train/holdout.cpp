#include "train/holdout.hpp"

#include <cmath>
#include <set>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "certify/declared.hpp"
#include "certify/path.hpp"
#include "data/conform.hpp"
#include "model/record.hpp"
#include "train/certify.hpp"
#include "train/clipping.hpp"
#include "train/decisions.hpp"
#include "train/dials.hpp"
#include "train/quotient.hpp"
#include "train/scores/calibration.hpp"
#include "train/scores/cutoff.hpp"
#include "train/shapes.hpp"
#include "train/verdict.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostHalvingsOfMargins = 2;
/// In deviations of the score at place 2, and so nine times this at the end of the path.
constexpr double kPaceOfCutoff = 0.25;
constexpr std::size_t kBlocksPerTask = 16;

std::vector<double> mixed(std::vector<double> loose, std::vector<double> safe, Mix mix) {
  loose.resize(std::max(loose.size(), safe.size()), 0.0), safe.resize(loose.size(), 0.0);
  for (std::size_t i = 0; i < loose.size(); ++i) loose[i] = mix.of(loose[i], safe[i]);
  return loose;
}

/// Whether every line counts the decisions of one score.
bool decisions_only(const Setup& setup) {
  const Plan& plan = setup.planned->plan;
  bool rates = setup.outputs() == 1;
  for (const Entry& entry : plan.entries)
    each_mean(entry, [&](const Term& term) {
      rates &= plan.losses[plan.means[term.index].loss].is(LossType::rate);
    });
  return rates;
}

bool needs_labels(const Plan& plan, const Entry& entry) {
  bool needs = false;
  each_mean(entry, [&](const Term& term) {
    needs |= plan.losses[plan.means[term.index].loss].is(LossType::labeled);
  });
  return needs;
}

std::vector<TrainingLine> lines_of(const Setup& setup, const Outcome& outcome) {
  return training_lines(setup.planned->plan, outcome.values().auxiliaries);
}

std::vector<double> margins_for(const Setup& setup, const Split& split, const Outcome& loose,
                                const CertifyOptions& options, const Resources& resources) {
  Plan plan = setup.planned->plan;
  plan.set_offsets(loose.model.offsets);
  const Model model = setup.model(loose.model);
  const ScoreSource scores =
      scores_of(ModelAccess::predictor(model), *setup.design, setup.planned->views, options);
  const std::vector<TrainingLine> lines = lines_of(setup, loose);
  const auto factor = [&](const Entry& entry) {
    const Places& all = setup.sample.all();
    return static_cast<double>(split.count()) /
           static_cast<double>(needs_labels(plan, entry) ? all.labeled() : all.size());
  };
  std::vector<double> margins;
  Team::open(resources, setup.work(), [&](Team& team) {
    Certifier training(team, scores, plan, setup.planned->partition, lines, options);
    margins = safe_margins(training, factor);
  });
  return margins;
}

/// A head on the same features that keeps the margins. Nothing if `loose` does, or if none was
/// found.
std::optional<Outcome> safe_end(const Setup& setup, const Options& options, Outcome& loose,
                                std::vector<double> margins) {
  for (int halvings = 0; halvings <= kMostHalvingsOfMargins; ++halvings) {
    bool needed = false;
    const Plan& given = setup.planned->plan;
    for (std::size_t e = 0; e < margins.size(); ++e) {
      const bool share = given.every(given.entries[e]) >= 0;  // its slack is in other units
      needed |= margins[e] > 0 && (share || loose.result.lines[e].slack < margins[e]);
    }
    if (!needed) break;
    Plan plan = tightened(given, margins);
    if (!setup.fixed()) plan.set_offsets(loose.model.offsets);
    Outcome safe = setup.fixed()
                       ? fit_objective(setup, plan, {options.solver, nullptr, options.resources},
                                       loose.diverged ? nullptr : &loose.iterate)
                       : refit_head(setup, plan, loose, options.resources);
    if (safe.met()) return safe;
    if (halvings == kMostHalvingsOfMargins)
      loose.result.notes.push_back("No model was found that meets the limits with a margin.");
    for (double& margin : margins) margin /= 2;
  }
  return {};
}

/// The held-out rows. Scores are linear in the head, so those at a path's two ends give all others.
class HeldOut {
 public:
  HeldOut(const Setup& setup, const Split& split, const CertifyOptions& options, int threads)
      : setup_(setup),
        options_(options),
        sample_(conform(split.held_out(), *setup.encoding, {}), setup.specification.task, threads),
        design_(*setup.encoding, sample_),
        planned_(sample_, setup.specification.task, *setup.encoding, Measure{},
                 setup.specification.constraints, Purpose::evaluation, {}) {
    check_declared(options, sample_);
  }

  /// Block by block, before any clipping.
  Buffer<double> scores(Team& team, const Snapshot& snapshot) const {
    Predictor model = ModelAccess::predictor(setup_.model(snapshot));
    model.clip = clip_of({});
    const ScoreSource source = scores_of(model, design_, planned_.views, options_);
    Buffer<double> all(sample_.size() * width());
    PerWorker<decltype(source.read)> readers(team);
    each_block(team, divide_up(sample_.size(), kBlockRows), kBlocksPerTask,
               [&](std::size_t b, int worker) {
                 if (!readers[worker]) readers[worker] = source.read;
                 readers[worker](block_of(b, sample_.size()), &all[b * kBlockRows * width()]);
               });
    return all;
  }

  /// Reads blocks of the scores that are a mix of two sets.
  decltype(ScoreSource::read) reader(const Buffer<double>& loose, const Buffer<double>& safe,
                                     Mix mix) const {
    return [&loose, &safe, mix, width = width(), clip = clip_of(setup_.specification.declared)](
               RowList rows, double* scores) {
      const double *from = &loose[rows.first * width], *to = &safe[rows.first * width];
      blend(from, to, mix, clip, rows.count * width, scores);
    };
  }

  /// `read` may be null, for the model's own scores.
  void visit(Team& team, const Snapshot& snapshot, const std::vector<TrainingLine>& lines,
             decltype(ScoreSource::read) read, const std::function<void(Certifier&)>& use) {
    const Model model = setup_.model(snapshot);
    ScoreSource source =
        scores_of(ModelAccess::predictor(model), design_, planned_.views, options_);
    if (read) {
      source.read = std::move(read);
    } else {
      measure_shapes(ModelAccess::predictor(model), setup_.specification.constraints,
                     planned_.targets.spread, planned_.plan);
    }
    planned_.plan.set_offsets(snapshot.offsets);
    Certifier certifier(team, source, planned_.plan, planned_.partition, lines, options_);
    use(certifier);
  }

  std::vector<std::string> unseen_levels() const { return design_.unseen_levels(); }

 private:
  std::size_t width() const { return (planned_.views.size() + 1) * setup_.outputs(); }

  const Setup& setup_;
  const CertifyOptions& options_;
  Sample sample_;
  Design design_;
  Planned planned_;
};

/// What is true on the training rows of a model that has moved from `loose` towards `safe`.
Outcome assess(const Setup& setup, const Snapshot& model, const Outcome& loose, const Outcome& safe,
               double place, const Resources& resources) {
  const Plan& plan = setup.planned->plan;
  Outcome like = loose;
  const Mix mix{1 - std::min(place, 1.0), std::min(place, 1.0)};
  like.iterate = {mixed(loose.iterate.point, safe.iterate.point, mix),
                  mixed(loose.iterate.multipliers, safe.iterate.multipliers, mix)};
  Outcome found = reassess(setup, plan, model, like, resources);
  found.free = &safe != &loose && loose.free && safe.free;
  found = recalibrated(setup, plan, std::move(found), resources);
  found.result.dual_bound = loose.result.dual_bound;
  restate_objective(plan, found), restate_clipped(setup, plan, found, resources);
  if (place > 0)
    found.result.notes.push_back(
        "So that a certificate can pass, the model keeps inside its limits.");
  Team::open(resources, setup.work(), [&](Team& team) {
    if (!plan.has(LossType::rate)) return;
    if (auto note = calibration_by_group(team, setup, found.model))
      found.result.notes.push_back(std::move(*note));
  });
  return found;
}

Certificate by_dials(const Setup& setup, HeldOut& held, const std::vector<Dial>& dials,
                     const Resources& resources, Outcome& outcome) {
  const std::vector<TrainingLine> lines = lines_of(setup, outcome);
  Snapshot model = outcome.model;
  Certificate out;
  Team::open(resources, setup.work(), [&](Team& team) {
    out = turn_dials(setup.planned->plan, dials, model, [&](const Snapshot& turned) {
      Certificate found;
      held.visit(team, turned, lines, nullptr,
                 [&](Certifier& rows) { found = rows.certificate(); });
      return found;
    });
  });
  if (model.theta != outcome.model.theta)
    outcome = assess(setup, model, outcome, outcome, 1, resources);
  return out;
}

/// The way that a cut-off must move for every line that needs a margin, or 0 if there is none.
int common_easing(const Plan& plan, const Outcome& loose, const std::vector<double>& margins) {
  std::set<int> ways;
  for (std::size_t e = 0; e < margins.size(); ++e) {
    if (margins[e] > std::max(loose.result.lines[e].slack, 0.0))
      ways.insert(easing(plan, plan.entries[e]));
  }
  return ways.size() == 1 ? *ways.begin() : 0;
}

/// With no `safe` end, the path is the one model.
Certificate by_path(const Setup& setup, HeldOut& held, const std::optional<Outcome>& safe,
                    const std::vector<double>& margins, double confidence,
                    const Resources& resources, Outcome& outcome) {
  const std::vector<TrainingLine> lines = lines_of(setup, safe ? *safe : outcome);
  const auto with_team = [&](const std::function<void(Team&)>& body) {
    Team::open(resources, setup.work(), body);
  };
  Choice choice;
  if (safe) {
    // A head that overfits keeps its margins by fitting rows, which does nothing for new ones. So
    // beyond place 1 the cut-off moves ever faster. If that alone eases every line, the head stays.
    const int intercept =
        (setup.fixed() ? setup.fixed()->layout() : safe->model.features->layout()).constant;
    const bool cuts = decisions_only(setup);
    const int way = cuts ? common_easing(setup.planned->plan, outcome, margins) : 0;
    double pace = cuts ? safe->model.theta[intercept] - outcome.model.theta[intercept] : 0;
    if (way != 0) {
      with_team([&](Team& team) {
        pace = way * kPaceOfCutoff * ScoreTable(team, setup, safe->model).spread(team);
      });
    }
    const auto mix_at = [pace, way](double place) {
      const double head = way != 0 ? std::min(place, 1.0) : place;
      return Mix{1 - head, head, pace * std::pow(std::max(place - 1, 0.0), 2)};
    };
    const auto model_at = [&](double place) {
      Snapshot model = outcome.model;
      model.theta = mixed(model.theta, safe->model.theta, mix_at(place));
      model.offsets = mixed(model.offsets, safe->model.offsets, mix_at(place));
      model.theta[intercept] += mix_at(place).shift;
      return model;
    };
    Buffer<double> from, to;
    with_team([&](Team& team) {
      from = held.scores(team, outcome.model), to = held.scores(team, safe->model);
    });
    std::optional<Outcome> found;  // at the place that was last asked about
    Path path;
    path.usable = [&](double place) {
      return (found = assess(setup, model_at(place), outcome, *safe, place, resources))->met();
    };
    path.visit = [&](double place, const std::function<void(Certifier&)>& use) {
      with_team([&](Team& team) {
        held.visit(
            team, model_at(place), lines,
            has_log_link(setup.specification.task) ? nullptr : held.reader(from, to, mix_at(place)),
            use);
      });
    };
    choice = choose(path, confidence);
    // With no certificate to show for it, a margin is not worth a model that is of no use.
    if (choice.passed ||
        (path.usable(choice.place) && !worse_than_mean(setup, found->result, resources)))
      outcome = std::move(*found);
  }
  Certificate out;
  with_team([&](Team& team) {
    held.visit(team, outcome.model, lines, nullptr, [&](Certifier& chosen) {
      out = safe ? certificate_of(chosen, choice) : chosen.certificate();
    });
  });
  return out;
}

}  // namespace

Certificate certify_along_path(const Setup& setup, const Split& split, const Options& options,
                               Outcome& outcome) {
  const Resources& resources = options.resources;
  const Specification& specification = setup.specification;
  const CertifyOptions settled =
      settle(split.options(), specification.declared, specification.task, *setup.encoding);
  HeldOut held(setup, split, settled, resources.threads);
  const bool movable = outcome.met() && outcome.result.stop_reason != kStoppedByUser;
  // Only a plain count's bound is sure to improve with the count.
  const bool counts =
      !split.whole().data().weights && !split.whole().data().unit && !settled.max_weight;
  const std::vector<Dial> dials =
      movable && counts ? dials_of(setup, outcome.model) : std::vector<Dial>();
  std::optional<Outcome> safe;
  std::vector<double> margins;
  if (movable && dials.empty()) {
    margins = margins_for(setup, split, outcome, settled, resources);
    safe = safe_end(setup, options, outcome, margins);
  }
  Certificate out =
      dials.empty() ? by_path(setup, held, safe, margins, settled.confidence, resources, outcome)
                    : by_dials(setup, held, dials, resources, outcome);
  for (std::string& warning : held.unseen_levels()) out.warnings.push_back(std::move(warning));
  return out;
}

}  // namespace dualfit::detail
