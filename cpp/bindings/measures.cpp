#include "bindings.hpp"
#include "dualfit/catalogue.hpp"
#include "loss/loss.hpp"
#include "plan/grammar.hpp"
#include "plan/kinds.hpp"

namespace dualfit::bindings {
namespace {

using namespace py::literals;

/// Calls function(scores, targets) -> (values, gradients), with one run of rows for each output.
class PythonLoss : public CustomLoss {
 public:
  explicit PythonLoss(py::function function) : function_(std::move(function)) {}
  ~PythonLoss() override {
    const py::gil_scoped_acquire gil;
    function_ = {};
  }

  void evaluate(std::size_t rows, std::size_t outputs, const double* scores, const double* targets,
                double* values, double* gradients) const override {
    const py::gil_scoped_acquire gil;
    const auto [given_values, given_gradients] =
        function_(Doubles({outputs, rows}, scores),
                  Doubles(static_cast<py::ssize_t>(rows), targets))
            .cast<std::pair<Doubles, Doubles>>();
    if (static_cast<std::size_t>(given_values.size()) != rows ||
        static_cast<std::size_t>(given_gradients.size()) != rows * outputs) {
      throw Error("The custom loss '" + name +
                  "' must return one value for each row and one derivative for each score.");
    }
    std::copy_n(given_values.data(), rows, values);
    std::copy_n(given_gradients.data(), rows * outputs, gradients);
  }

 private:
  py::function function_;
};

/// Whether the measure needs a classifier, and whether it needs a regressor.
std::pair<bool, bool> needs(const Measure& measure) {
  using detail::LossType;
  bool classifier = detail::has_rate(measure), regressor = false;
  detail::each_measure(measure, [&](const Measure& m) {
    const bool classifies = detail::find_loss(m.name, LossType::classifier);
    const bool regresses = detail::find_loss(m.name, LossType::regressor);
    classifier |= (classifies && !regresses) || m.true_label ||
                  detail::kind_is(m, detail::Kind::of_probabilities);
    regressor |= regresses && !classifies;
  });
  return {classifier, regressor};
}

}  // namespace

void bind_measures(py::module_& module) {
  py::class_<CustomLoss, std::shared_ptr<CustomLoss>>(module, "CustomLoss")
      .def(py::init([](py::function function, std::string name, bool convex,
                       std::optional<std::pair<double, double>> range) {
             std::shared_ptr<CustomLoss> loss = std::make_shared<PythonLoss>(std::move(function));
             loss->name = std::move(name), loss->convex = convex, loss->range = range;
             return loss;
           }),
           "function"_a, "name"_a, "convex"_a, "range"_a)
      .def_readonly("name", &CustomLoss::name)
      .def_readonly("convex", &CustomLoss::convex)
      .def_readonly("range", &CustomLoss::range);

  py::class_<Condition>(module, "Condition")
      .def(py::init<std::string, std::vector<Value>, std::optional<std::pair<double, double>>>(),
           "column"_a, "values"_a, "between"_a)
      .def_readonly("column", &Condition::column)
      .def_readonly("values", &Condition::values)
      .def_readonly("between", &Condition::between);

  py::class_<Measure> measure(module, "Measure");
  measure
      .def(py::init<std::string, std::vector<Measure>, std::vector<double>, double, std::string,
                    std::vector<Value>, std::shared_ptr<CustomLoss>, std::vector<Condition>,
                    std::optional<Value>, std::optional<Value>, std::vector<std::string>>(),
           "name"_a, "operands"_a, "weights"_a, "number"_a, "column"_a, "views"_a,
           "custom"_a.none(true), "conditions"_a, "label"_a, "of"_a, "by"_a)
      .def_readonly("name", &Measure::name)
      .def_readonly("operands", &Measure::operands)
      .def_readonly("weights", &Measure::weights)
      .def_readonly("number", &Measure::number)
      .def_readonly("column", &Measure::column)
      .def_readonly("views", &Measure::views)
      .def_readonly("conditions", &Measure::conditions)
      .def_readonly("label", &Measure::true_label)
      .def_readonly("of", &Measure::of_class)
      .def_readonly("by", &Measure::groups)
      .def_property_readonly(
          "custom",
          [](const Measure& m) {
            return m.custom ? std::optional(std::const_pointer_cast<CustomLoss>(m.custom))
                            : std::nullopt;
          })
      .def("check", [](const Measure& m) { detail::check(m); })
      .def("needs", &needs)
      .def_static(
          "combine",
          [](double a, const Measure& x, double b, const Measure& y) { return a * x + b * y; },
          "a"_a, "x"_a, "b"_a, "y"_a)
      .def("text", [](const Measure& m) { return to_string(m); });

  py::enum_<Relation>(module, "Relation")
      .value("at_most", Relation::at_most)
      .value("at_least", Relation::at_least)
      .value("equal", Relation::equal);

  py::class_<Constraint>(module, "Constraint")
      .def(py::init<Measure, Relation, double>(), "measure"_a, "relation"_a, "limit"_a)
      .def_readonly("measure", &Constraint::measure)
      .def_readonly("relation", &Constraint::relation)
      .def_readonly("limit", &Constraint::limit)
      .def("check", [](const Constraint& c) { detail::check(c); })
      .def("text", [](const Constraint& c) { return to_string(c); });
}

}  // namespace dualfit::bindings
