#include "bindings.hpp"
#include "certify/overlap.hpp"
#include "model/record.hpp"
#include "train/ball.hpp"
#include "train/certify.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using detail::HeldOutRisk;

/// For each row, a number that those of its unit share. Nothing if each row stands alone.
std::optional<py::array_t<std::uint64_t>> unit_keys(const Model& model, const Data& data,
                                                    int threads) {
  const detail::Sample sample(detail::with_units(model, data.dataset, threads), model.task(),
                              threads);
  const auto keys = detail::unit_keys(sample);
  if (!keys) return {};
  py::array_t<std::uint64_t> by_row(static_cast<py::ssize_t>(sample.table().rows));
  std::fill_n(by_row.mutable_data(), by_row.size(), 0);
  for (std::size_t i = 0; i < keys->size(); ++i) by_row.mutable_data()[sample.row(i)] = (*keys)[i];
  return by_row;
}

void bind_held_out_risk(py::module_& module) {
  using detail::Loss;
  using detail::Risk;
  py::class_<Loss>(module, "Loss")
      .def_property_readonly("name", [](const Loss& loss) { return std::string(loss.type->name); })
      .def_readonly("parameter", &Loss::parameter)
      .def_property_readonly("convex", &Loss::convex)
      .def_property_readonly("rate",
                             [](const Loss& loss) { return loss.is(detail::LossType::rate); })
      .def_property_readonly("grows",
                             [](const Loss& loss) { return loss.is(detail::LossType::grows); })
      .def_property_readonly("bounded",
                             [](const Loss& loss) { return loss.is(detail::LossType::bounded); })
      .def_property_readonly("range", [](const Loss& loss) {
        return loss.custom ? loss.custom->range : std::nullopt;
      });

  py::class_<Risk>(module, "Risk")
      .def_readonly("name", &Risk::name)
      .def_readonly("constraint", &Risk::constraint)
      .def_readonly("losses", &Risk::losses)
      .def_readonly("constant", &Risk::constant)
      .def_readonly("plain", &Risk::plain)
      .def_readonly("gain", &Risk::gain);

  using detail::LogWealth;
  py::class_<LogWealth>(module, "LogWealth")
      .def(py::init([](const std::string& loss, double bet, const Doubles& offset,
                       const Doubles& weight, const Doubles& knot) {
             if (weight.size() != offset.size() || knot.size() != offset.size())
               throw py::value_error("Each row needs an offset, a weight and a knot.");
             using Kind = LogWealth::Kind;
             const Kind kind = loss == "log_loss"        ? Kind::log_loss
                               : loss == "squared_error" ? Kind::squared_error
                                                         : Kind::chord;
             return LogWealth{kind, bet, to_list(offset), to_list(weight), to_list(knot)};
           }),
           "loss"_a, "bet"_a, "offset"_a, "weight"_a, "knot"_a)
      .def(
          "__call__",
          [](const LogWealth& wealth, const Doubles& y) {
            std::vector<double> terms = to_list(y), slopes = terms;
            if (terms.size() != wealth.offset.size())
              throw py::value_error("Each row needs one y.");
            for (std::size_t i = 0; i < terms.size(); ++i)
              std::tie(terms[i], slopes[i]) = wealth.at(i, terms[i]);
            return std::pair(to_array(terms), to_array(slopes));
          },
          "y"_a);

  py::class_<HeldOutRisk>(module, "HeldOutRisk")
      .def(py::init([](const Model& model, const Data& data, int threads) {
             const py::gil_scoped_release released;
             return std::make_unique<HeldOutRisk>(model, data.dataset, interruptible(threads));
           }),
           "model"_a, "data"_a, "threads"_a, py::keep_alive<1, 3>())
      .def_property_readonly("rows", [](const HeldOutRisk& h) { return h.sample().size(); })
      .def_property_readonly("training_rows",
                             [](const HeldOutRisk& h) {
                               return detail::ModelAccess::predictor(h.model()).training.rows;
                             })
      .def_property_readonly("outputs", [](const HeldOutRisk& h) { return h.model().outputs(); })
      .def_property_readonly("means", [](const HeldOutRisk& h) { return h.plan().means.size(); })
      .def_property_readonly("losses", [](const HeldOutRisk& h) { return h.plan().losses; })
      .def("risks", &HeldOutRisk::risks)
      .def(
          "members",
          [](const HeldOutRisk& h, const Risk& risk) { return to_array(h.members(risk.cells)); },
          "risk"_a)
      .def("theta", [](const HeldOutRisk& h) { return to_array(h.theta()); })
      .def("feature_norms", [](const HeldOutRisk& h) { return to_array(h.feature_norms()); })
      .def(
          "scores",
          [](const HeldOutRisk& h, const Doubles& theta) {
            return to_array(h.scores(to_list(theta)));
          },
          "theta"_a)
      .def(
          "loss",
          [](const HeldOutRisk& h, int index, const Doubles& scores, double kink) {
            const detail::LossOutput out = h.loss(index, to_list(scores), {kink, kink, 1});
            return to_array({out.value.begin(), out.value.end()});
          },
          "index"_a, "scores"_a, "kink"_a)
      .def(
          "lowest_tangent",
          [](HeldOutRisk& h, const std::map<int, Doubles>& weights, std::vector<std::size_t> rows,
             const LogWealth& wealth, double radius, double unit, double tolerance) {
            detail::BallProblem problem{h,      {},   std::move(rows), wealth,
                                        radius, unit, h.kept_hessian};
            for (const auto& [index, own] : weights) problem.weights[index] = to_list(own);
            const detail::BallTangent found = detail::lowest_tangent(problem, tolerance);
            return std::tuple(found.value, to_array(found.gradient), to_array(found.point));
          },
          "weights"_a, "rows"_a, "wealth"_a, "radius"_a, "unit"_a, "tolerance"_a);
}

}  // namespace

void bind_certificates(py::module_& module) {
  py::register_exception<detail::TrainingRows>(module, "TrainingRowsError", PyExc_ValueError);
  module.attr("UNNAMED_UNIT") = detail::kUnnamedUnit;
  py::class_<CertifyOptions>(module, "CertifyOptions")
      .def(py::init([](double confidence, const Declarations& d, std::uint64_t seed) {
             return CertifyOptions{confidence,   d.y_range,      d.x_bounds,
                                   d.max_weight, d.equality_tol, seed};
           }),
           "confidence"_a, "declared"_a, "seed"_a);
  py::class_<Holdout>(module, "Holdout")
      .def(py::init<std::optional<double>, CertifyOptions>(), "share"_a, "options"_a);

  using Entry = CertificateLine;
  py::class_<Entry>(module, "CertificateLine")
      .def_readonly("name", &Entry::name)
      .def_readonly("relation", &Entry::relation)
      .def_readonly("limit", &Entry::limit)
      .def_readonly("estimate", &Entry::estimate)
      .def_readonly("bound", &Entry::bound)
      .def_property_readonly("verdict",
                             [](const Entry& line) { return std::string(to_string(line.verdict)); })
      .def_property_readonly("kind",
                             [](const Entry& line) { return std::string(to_string(line.kind)); })
      .def_readonly("rows", &Entry::rows)
      .def_readonly("rows_needed", &Entry::rows_needed)
      .def_readonly("advice", &Entry::advice);

  py::class_<Certificate>(module, "Certificate")
      .def_readonly("confidence", &Certificate::confidence)
      .def_readonly("rows", &Certificate::rows)
      .def_readonly("units", &Certificate::units)
      .def_readonly("lines", &Certificate::lines)
      .def_readonly("warnings", &Certificate::warnings)
      .def_readonly("notes", &Certificate::notes)
      .def_property_readonly("passed", &Certificate::passed);

  module.def(
      "certify",
      [](const Model& model, const Data& data, const std::vector<Constraint>& constraints,
         const CertifyOptions& options, int threads) {
        return model.certify(data.dataset, constraints, options, interruptible(threads));
      },
      "model"_a, "data"_a, "constraints"_a, "options"_a, "threads"_a,
      py::call_guard<py::gil_scoped_release>());
  module.def(
      "certificate_of",
      [](const Model& model) {
        return model.certificate() ? std::optional(*model.certificate()) : std::nullopt;
      },
      "model"_a);
  module.def(
      "training_exposure",
      [](const Model& model) { return detail::ModelAccess::predictor(model).training.exposure; },
      "model"_a);
  module.def(
      "training_unit",
      [](const Model& model) { return detail::ModelAccess::predictor(model).training.unit; },
      "model"_a);
  module.def(
      "refuse_seen_rows",
      [](const Model& model, const Data& data, int threads) {
        return detail::refuse_seen_rows(model, data.dataset, interruptible(threads));
      },
      "model"_a, "data"_a, "threads"_a, py::call_guard<py::gil_scoped_release>());
  module.def("unit_keys", &unit_keys, "model"_a, "data"_a, "threads"_a);
  bind_held_out_risk(module);
}

}  // namespace dualfit::bindings
