#include "bindings.hpp"
#include "certify/overlap.hpp"
#include "model/record.hpp"
#include "train/held_out_risk.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;
using detail::HeldOutRisk;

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
          "gradient",
          [](const HeldOutRisk& h, const Doubles& slopes) {
            return to_array(h.gradient(to_list(slopes)));
          },
          "slopes"_a)
      .def(
          "loss",
          [](const HeldOutRisk& h, int index, const Doubles& scores, double kink, bool minorant) {
            const detail::LossOutput out =
                h.loss(index, to_list(scores), {kink, kink, 1, minorant});
            return std::pair(to_array({out.value.begin(), out.value.end()}),
                             to_array({out.slope.begin(), out.slope.end()}));
          },
          "index"_a, "scores"_a, "kink"_a, "minorant"_a);
}

}  // namespace

void bind_certificates(py::module_& module) {
  py::register_exception<detail::TrainingRows>(module, "TrainingRowsError", PyExc_ValueError);
  using Range = std::pair<double, double>;
  py::class_<CertifyOptions>(module, "CertifyOptions")
      .def(py::init<double, std::optional<Range>, std::map<std::string, Range>,
                    std::optional<double>, std::optional<double>, std::uint64_t>(),
           "confidence"_a, "y_range"_a, "x_bounds"_a, "max_weight"_a, "equality_tol"_a, "seed"_a);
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
      "numeric_columns",
      [](const Model& model) {
        std::vector<std::string> names;
        for (const detail::ColumnTransform& column :
             detail::ModelAccess::predictor(model).encoding->columns) {
          if (!column.text) names.push_back(column.name);
        }
        return names;
      },
      "model"_a);
  bind_held_out_risk(module);
}

}  // namespace dualfit::bindings
