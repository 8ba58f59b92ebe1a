#include <numeric>
#include <thread>

#include "support.hpp"

TEST_CASE("constraints are spelled as in Python") {
  const std::pair<dl::Constraint, const char*> cases[] = {
      {dl::recall().by("race") >= 0.7, "recall(by='race') >= 0.7"},
      {dl::equalized_odds({"sex", "race"}) <= 0.1, "equalized_odds(['sex', 'race']) <= 0.1"},
      {dl::ratio(dl::positive_rate().of(2), "g") >= 0.8,
       "ratio(positive_rate(of=2), by='g') >= 0.8"},
      {dl::cvar(dl::huber(2), 0.1) <= 3, "cvar(huber(delta=2), alpha=0.1) <= 3"},
      {dl::counterfactual_kl("sex", "M", "F") <= 1e-3,
       "counterfactual_kl('sex', 'M', 'F') <= 0.001"},
      {dl::brier().label(true).where("a", {"x", "y"}).where("b", dl::between(1, 2)) <= 1,
       "brier(label=True, where={'a': ['x', 'y'], 'b': between(1, 2)}) <= 1"},
      {1 - (dl::accuracy() + dl::churn("old") / 2) <= -dl::error_rate().where("a", 0),
       "-accuracy() - 0.5 * churn('old') + error_rate(where={'a': 0}) + 1 <= 0"},
      {2 * dl::mean_prediction() / 2 == 4, "mean_prediction() == 4"}};
  for (const auto& [constraint, text] : cases) CHECK(to_string(constraint) == text);
}

TEST_CASE("bad input throws, and names what is wrong") {
  const People people(40);
  const auto pose = [&](dl::Constraint constraint) {
    return dl::Problem(specify(dl::Linear{}, {std::move(constraint)}), people.data());
  };
  CHECK_REFUSED(pose(dl::recall().by("sx") >= 0.5), "Did you mean 'sex'?");
  CHECK_REFUSED(pose(dl::demographic_parity("sex") >= 0.5), "from above");
  CHECK_REFUSED(pose(dl::custom_loss(nullptr) <= 1), "no function");
  CHECK_REFUSED(pose(dl::recall() / 0 <= 1), "finite");
  CHECK_REFUSED(pose(2 * (dl::recall() + dl::brier()).by("sex") <= 1), "each term");
  CHECK_REFUSED(dl::Problem(specify(dl::Linear{}), {people.table}), "no targets");
  CHECK_REFUSED(dl::Problem(specify(dl::Linear{}), people.data(3)), "classes");
  CHECK_REFUSED(dl::Table(3).add_text("sex", people.sex), "40 values");
  CHECK_REFUSED(dl::Table(people.table).rename({"one"}), "4 columns");
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("a problem solved by hand, from dense and sparse views") {
  // Least squares through y = 2x, whose mean prediction is 3. Held to 1, the line drops by 2: the
  // loss is (3 - limit)^2 = 4, and it falls by 2 (3 - limit) = 4 for each unit of limit.
  const double y[] = {0, 2, 4, 6};
  const float strided[] = {0, 9, 1, 9, 2, 9, 3, 9}, stored[] = {1, 2, 3};
  const std::int32_t starts[] = {0, 0, 1, 2, 3}, columns[] = {0, 0, 0};
  for (const dl::Table& table : {dl::Table::dense(strided, 4, 1, 2, 1),
                                 dl::Table::sparse(4, {starts, columns, stored, 1})}) {
    dl::Problem problem(specify(dl::Linear{0}, {dl::mean_prediction() <= 1}, 0), {table, y});
    const dl::Model model = problem.solve();
    CHECK(model.result().status == dl::Status::optimal);
    CHECK(model.result().objective == doctest::Approx(4));
    CHECK(model.result().lines[0].multiplier == doctest::Approx(4));
    CHECK(model.coefficients()[0] == doctest::Approx(2));
    CHECK(model.coefficients()[1] == doctest::Approx(-2));
    CHECK(problem.dual_function({4}) == doctest::Approx(4));
    CHECK(problem.dual_function({2}) == doctest::Approx(3));
  }
}

TEST_CASE("the Lagrangian's gradient matches finite differences") {
  const People people(60);
  for (const dl::Architecture& model : architectures()) {
    const dl::Problem problem(specify(model, {dl::counterfactual_kl("sex", "F", "M") <= 0.01}),
                              people.data());
    std::vector<double> theta = problem.initial_theta(), ahead, behind, direction;
    for (std::size_t i = 0; i < theta.size(); ++i) {
      theta[i] += 0.1 * std::cos(3.0 * static_cast<double>(i));
      direction.push_back(std::sin(static_cast<double>(i + 1)));
      ahead.push_back(theta[i] + 1e-6 * direction[i]);
      behind.push_back(theta[i] - 1e-6 * direction[i]);
    }
    const std::vector<double> gradient = problem.lagrangian(theta, {2}).gradient;
    const double rise =
        problem.lagrangian(ahead, {2}).value - problem.lagrangian(behind, {2}).value;
    CHECK(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0) ==
          doctest::Approx(rise / 2e-6).epsilon(1e-6));
  }
}

TEST_CASE("a limit on a rate holds by the model's own decisions") {
  const People people;
  const auto disparity = [&](const dl::Model& model) {
    double rows[2] = {}, chosen[2] = {};
    const std::vector<double> scores = scores_of(model, people.table);
    for (std::size_t r = 0; r < scores.size(); ++r)
      ++rows[people.sex[r] == "M"], chosen[people.sex[r] == "M"] += scores[r] > 0;
    return std::abs(chosen[1] / rows[1] - chosen[0] / rows[0]);
  };
  REQUIRE(disparity(train(specify(dl::Linear{}), people.data())) > 0.2);
  for (const dl::Architecture& kind :
       {architectures()[0], architectures()[1], architectures()[4]}) {
    const dl::Model model =
        train(specify(kind, {dl::demographic_parity("sex") <= 0.1}), people.data());
    CHECK(model.result().status == dl::Status::feasible);
    CHECK(disparity(model) <= 0.1);
    CHECK(model.evaluate(people.data()).lines[0].value == doctest::Approx(disparity(model)));
    CHECK(model.result().objective < std::log(2.0));
  }
}

TEST_SUITE_END();

TEST_CASE("limits that conflict are a status, not an error") {
  const People people(40);
  const auto limits = {dl::mean_prediction() <= 0, dl::absolute_error() <= 99,
                       dl::mean_prediction() >= 1};
  const dl::Result result = train(specify(dl::Linear{}, limits, 0), people.data(0)).result();
  CHECK(result.status == dl::Status::infeasible);
  CHECK(result.conflict == std::vector<std::size_t>{0, 2});
}

TEST_CASE("a custom loss trains as its built-in twin does, and a file keeps only its name") {
  struct Square : dl::CustomLoss {
    void evaluate(std::size_t rows, std::size_t, const double* scores, const double* targets,
                  double* values, double* gradients) const override {
      for (std::size_t r = 0; r < rows; ++r) {
        values[r] = (scores[r] - targets[r]) * (scores[r] - targets[r]);
        gradients[r] = 2 * (scores[r] - targets[r]);
      }
    }
  };
  const People people(100);
  const auto loss = std::make_shared<Square>();
  loss->name = "square", loss->convex = true;
  dl::Specification specification = specify(dl::Linear{}, {dl::mean_prediction() <= -1}, 0);
  const double expected = train(specification, people.data(0)).result().objective;
  specification.objective = dl::custom_loss(loss);
  const dl::Model loaded = dl::Model::from_bytes(train(specification, people.data(0)).to_bytes());
  CHECK(loaded.result().objective == doctest::Approx(expected));
  CHECK_REFUSED(loaded.evaluate(people.data(0)), "'square' is code");
  CHECK_REFUSED(with_custom_losses(loaded, specification.objective, {}), "mean_prediction() <= -1");
  const dl::Model whole =
      with_custom_losses(loaded, specification.objective, specification.constraints);
  CHECK(whole.evaluate(people.data(0)).objective == doctest::Approx(expected).epsilon(1e-3));
}

TEST_CASE("a solve can be stopped, cancelled or abandoned, and then run again") {
  const People people(3000);
  dl::Problem problem(specify(dl::MLP{{32}}), people.data());
  std::atomic<bool> cancel{false};
  dl::Options options{dl::Stochastic{1000000}, nullptr, {2, nullptr, &cancel}};

  std::thread other;
  options.callback = [&](const dl::Progress& progress) {
    if (progress.iteration == 1) other = std::thread([&cancel] { cancel = true; });
    return true;
  };
  CHECK_THROWS_AS(problem.solve(options), dl::Cancelled);
  other.join();
  cancel = false;

  options.callback = [](const dl::Progress&) -> bool { throw std::range_error("mine"); };
  CHECK_THROWS_AS(problem.solve(options), std::range_error);

  options.callback = [](const dl::Progress& progress) {
    CHECK_REFUSED(progress.model().result(), "middle of a solve");
    return progress.iteration < 2;
  };
  const dl::Model stopped = problem.solve(options);
  CHECK(stopped.result().history.objective.size() == 2);
  options.resources.threads = 1;
  CHECK(scores_of(problem.solve(options), people.table) == scores_of(stopped, people.table));
}

TEST_CASE("a loaded model certifies with no further arguments") {
  const People people, fresh(1000, 1);
  const dl::Model model =
      train(specify(dl::Linear{}, {dl::accuracy().by("sex") >= 0.6}), people.data());
  const dl::Model loaded = dl::Model::from_bytes(model.to_bytes());
  const dl::Certificate certificate = loaded.certify(fresh.data());
  CHECK(certificate.passed());
  REQUIRE(certificate.lines.size() == 2);
  CHECK(certificate.lines[1].bound == model.certify(fresh.data()).lines[1].bound);
  CHECK_REFUSED(loaded.certify(people.data()), "train");

  const auto kept = std::make_shared<const dl::Certificate>(certificate);
  const dl::Model again = dl::Model::from_bytes(loaded.with_certificate(kept).to_bytes());
  CHECK(loaded.certificate() == nullptr);
  REQUIRE(again.certificate() != nullptr);
  CHECK(again.certificate()->passed());
  CHECK(again.certificate()->lines[1].bound == certificate.lines[1].bound);
  const dl::Model other = train(specify(dl::Linear{}, {}), fresh.data());
  CHECK_REFUSED(other.with_certificate(kept), "another model");
}

TEST_CASE("a model outlives a move, and its result a temporary") {
  const People people;
  dl::Model model = train(specify(dl::Linear{}, {dl::accuracy().by("sex") >= 0.6}), people.data());
  const dl::Model taken = std::move(model);
  CHECK(model.to_bytes() == taken.to_bytes());
  std::size_t rows = 0;
  for (const dl::Line& line : dl::Model::from_bytes(taken.to_bytes()).result().lines)
    rows += line.rows;
  CHECK(rows == people.table.rows);
  CHECK_REFUSED(dl::explain(taken, people.table, nullptr), "nowhere");
  CHECK_FALSE(dl::Monitor({dl::recall() >= 0.5}).verdicts().passed());
}

TEST_CASE("a model of totals refuses targets with no exposure") {
  const double x[] = {0, 1, 2, 3}, totals[] = {1, 1, 4, 2}, years[] = {1, 0.5, 2, 0.5};
  const dl::Dataset data{dl::Table::dense(x, 4, 1), totals};
  const dl::Model model =
      dl::Model::from_bytes(train({}, dl::with_exposure(data, years)).to_bytes());
  CHECK_REFUSED(model.evaluate(data), "exposure");
  CHECK(model.evaluate(dl::with_exposure(data, years)).objective < 1);
}
