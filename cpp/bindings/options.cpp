#include "bindings.hpp"

namespace dualfit::bindings {

void bind_options(py::module_& module) {
  using namespace py::literals;
  using Number = std::optional<double>;
  using Count = std::optional<int>;

  py::class_<Exact>(module, "Exact")
      .def(py::init<double, Count>(), "tol"_a, "max_iter"_a)
      .def_readonly("tol", &Exact::tol)
      .def_readonly("max_iter", &Exact::max_iter);
  py::class_<Stochastic>(module, "Stochastic")
      .def(py::init<Count, Count, Number, bool>(), "epochs"_a, "batch_size"_a, "learning_rate"_a,
           "repair"_a)
      .def_readonly("epochs", &Stochastic::epochs)
      .def_readonly("batch_size", &Stochastic::batch_size)
      .def_readonly("learning_rate", &Stochastic::learning_rate)
      .def_readonly("repair", &Stochastic::repair);

  py::class_<Task>(module, "Task")
      .def(py::init<std::vector<Value>, int>(), "classes"_a, "positive"_a)
      .def_readwrite("link", &Task::link)
      .def_readonly("classes", &Task::classes)
      .def_readonly("positive", &Task::positive);
  using Range = std::pair<double, double>;
  py::class_<Declarations>(module, "Declarations")
      .def(py::init<std::optional<Range>, std::map<std::string, Range>, Number, Number>(),
           "y_range"_a, "x_bounds"_a, "max_weight"_a, "equality_tol"_a)
      .def_readonly("y_range", &Declarations::y_range)
      .def_readonly("x_bounds", &Declarations::x_bounds)
      .def_readonly("max_weight", &Declarations::max_weight)
      .def_readonly("equality_tol", &Declarations::equality_tol);
  py::class_<Specification>(module, "Specification")
      .def(py::init<Task, Architecture, std::optional<Measure>, std::vector<Constraint>,
                    std::vector<std::string>, bool, bool, std::uint64_t>(),
           "task"_a, "model"_a, "objective"_a, "constraints"_a, "ignore"_a, "impute"_a,
           "standardize"_a, "seed"_a)
      .def_readonly("task", &Specification::task)
      .def_readonly("objective", &Specification::objective)
      .def_readonly("constraints", &Specification::constraints)
      .def_readwrite("min_level_rows", &Specification::min_level_rows)
      .def_readwrite("unseen", &Specification::unseen)
      .def_readonly("ignore", &Specification::ignore)
      .def_readonly("unused", &Specification::unused)
      .def_readonly("impute", &Specification::impute)
      .def_readonly("standardize", &Specification::standardize)
      .def_readwrite("declared", &Specification::declared)
      .def_readwrite("threshold", &Specification::threshold)
      .def_readwrite("generalize", &Specification::generalize)
      .def_readonly("seed", &Specification::seed);
}

}  // namespace dualfit::bindings
