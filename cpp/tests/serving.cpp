#include <thread>

#include "support.hpp"

TEST_CASE("a loaded model's scorer gives the bits of the original's batches" *
          doctest::test_suite("kernels")) {
  const People people(100), fresh(140, 1);
  for (const dl::Architecture& kind : architectures()) {
    for (const std::size_t classes : {0, 2, 3}) {
      const dl::Model model = train(specify(kind, {}, classes), people.data(classes));
      std::vector<double> probabilities(140 * classes), one_by_one, their_probabilities;
      std::vector<std::int32_t> decisions(140, -1), their_decisions;
      if (classes > 0)
        model.predict(fresh.table, {nullptr, probabilities.data(), decisions.data()});
      dl::Scorer scorer(dl::Model::from_bytes(model.to_bytes()));
      for (std::size_t r = 0; r < 140; ++r) {
        const dl::Prediction& found = scorer.predict(fresh.record(r));
        for (double score : found.scores) one_by_one.push_back(score);
        for (double p : found.probabilities) their_probabilities.push_back(p);
        their_decisions.push_back(found.decision);
      }
      CHECK(one_by_one[0] != one_by_one.back());
      CHECK(one_by_one == scores_of(model, fresh.table));
      CHECK(their_probabilities == probabilities);
      CHECK(their_decisions == decisions);
    }
  }
}

TEST_CASE("a scorer finds columns by name, and reads levels as batches do") {
  const People people(100);
  const dl::Model model = train(specify(dl::Linear{}), people.data());
  dl::Scorer plain(model), shuffled(model, {"grade", "id", "sex", "debt", "age"});
  const double score = plain.predict({30, 0.5, "M", "2"}).scores[0];
  CHECK(shuffled.predict({"2", "anything", "M", 0.5, 30}).scores[0] == score);
  CHECK(plain.predict({30, 0.5, "M", 2}).scores[0] == score);
  CHECK(plain.predict({30, std::nullopt, "M", std::nullopt}).unseen == 0);
  CHECK(plain.predict({30, 0.5, std::nullopt, "9"}).unseen == 2);

  double average = 0;
  for (std::size_t r = 0; r < 100; ++r)
    average += plain.predict({30, 0.5, "M", people.record(r)[3]}).scores[0] / 100;
  CHECK(plain.predict({30, 0.5, "M", "9"}).scores[0] == doctest::Approx(average));

  CHECK_REFUSED(plain.predict({30, 0.5, "M"}), "3 fields");
  CHECK_REFUSED(plain.predict({"old", 0.5, "M", "2"}), "'age' held numbers");
  CHECK_REFUSED(plain.predict({INFINITY, 0.5, "M", "2"}), "infinity");
  CHECK_REFUSED(dl::Scorer(model, {"age", "debt", "Sex", "grade"}), "Did you mean 'Sex'?");
  CHECK_REFUSED(model.levels("height"), "no column 'height'");
  CHECK(plain.predict({30, 0.5, "M", "2"}).scores[0] == score);
}

TEST_CASE("a shape that the rows do not have holds in a scorer, far beyond their range") {
  const People people(200);
  for (const dl::Architecture& kind :
       std::vector<dl::Architecture>{dl::Linear{}, dl::MLP{{6}}, dl::Additive{2}}) {
    for (const bool held : {false, true}) {
      std::vector<dl::Constraint> shapes = {dl::decreasing("age"),
                                            dl::decreasing("sex", {"F", "M"})};
      shapes.resize(held ? 2 : 0);
      dl::Scorer scorer(
          dl::Model::from_bytes(train(specify(kind, shapes), people.data()).to_bytes()));
      double rise = 0, before = INFINITY;
      for (double age = -500; age < 500; age += 2.5) {
        const double score = scorer.predict({age, 0.5, "F", "3"}).scores[0];
        rise = std::max(
            {rise, score - before, scorer.predict({age, 0.5, "M", "3"}).scores[0] - score});
        before = score;
      }
      CHECK((held ? rise < 1e-6 : rise > 0.1));
    }
  }
}

TEST_CASE("a scorer takes a row of a matrix") {
  const float x[] = {0, 1, 1, 0, 2, 5, 3, 1};
  const double y[] = {1, 2, 0, 4};
  const dl::Table table = dl::Table::dense(x, 4, 2);
  const dl::Model model = train(specify(dl::Linear{}, {}, 0), {table, y});
  CHECK(dl::Scorer(model).predict(x + 4, 2).scores[0] == scores_of(model, table)[2]);
}

TEST_CASE("one model serves many threads at once") {
  const People people(200);
  const dl::Model model = train(specify(dl::MLP{{6}}), people.data());
  std::vector<std::vector<double>> found(8);
  std::vector<std::thread> threads;
  for (std::size_t t = 0; t < found.size(); ++t) {
    threads.emplace_back([&, t] {
      dl::Scorer scorer(model);
      for (std::size_t r = 0; r < 200; ++r)
        found[t].push_back(scorer.predict(people.record(r)).scores[0]);
      if (t % 2 == 0) found[t] = scores_of(model, people.table);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<double>& scores : found) CHECK(scores == scores_of(model, people.table));
}
