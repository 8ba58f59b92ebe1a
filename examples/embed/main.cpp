// Trains a loan model under two requirements, certifies it on fresh applicants, and serves it.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <dualfit/dualfit.hpp>
#include <iostream>
#include <random>

namespace dl = dualfit;

struct Applicants {
  Applicants(int rows, std::mt19937& engine) : numbers(rows, 2), repaid(rows) {
    std::normal_distribution<double> normal;
    Eigen::MatrixXd covariance(2, 2);
    covariance << 1.0, 0.4, 0.4, 1.0;
    numbers = numbers.NullaryExpr(rows, 2, [&] { return normal(engine); });
    numbers = numbers * Eigen::MatrixXd(covariance.llt().matrixU());
    for (int r = 0; r < rows; ++r) {
      region.emplace_back(r % 2 ? "coast" : "inland");
      numbers(r, 0) += r % 2;
      repaid[r] = 1.5 * numbers(r, 0) - numbers(r, 1) + normal(engine) > 0.5;
    }
  }

  /// The table views the matrix where it lies.
  dl::Dataset data() const {
    dl::Table table = dl::Table::dense(numbers);
    table.rename({"income", "debt"}).add_text("region", region);
    return {table, repaid.data()};
  }

  Eigen::MatrixXd numbers;
  std::vector<std::string> region;
  Eigen::VectorXd repaid;
};

int main() {
  std::mt19937 engine(1);
  const Applicants past(20000, engine);

  dl::Specification wanted;
  wanted.task.classes = {"default", "repay"};
  wanted.constraints = {dl::demographic_parity("region") <= 0.1, dl::recall().by("region") >= 0.7};

  // Rows are held out, the rest train, and the held-out rows say how far inside the limits to go.
  const dl::Model trained = dl::Problem::certified(wanted, past.data()).solve();
  std::cout << "status: " << to_string(trained.result().status) << '\n';
  for (const dl::CertificateLine& line : trained.certificate()->lines) {
    std::cout << "  " << line.name << ": " << line.estimate << ", bound " << line.bound
              << ", limit " << line.limit << ", " << to_string(line.verdict) << '\n';
  }
  trained.save("loans.dualfit");

  // The rest could be another program, or Python's dl.load.
  const dl::Model model = dl::Model::load("loans.dualfit");
  const Applicants fresh(20000, engine);
  const dl::Certificate later = model.certify(fresh.data());
  bool holds = model.certificate()->passed();
  for (const dl::CertificateLine& line : later.lines) {
    std::cout << "on fresh applicants, " << line.name << ": " << to_string(line.verdict) << '\n';
    holds &= line.verdict != dl::Verdict::violated;  // near its limit, a line may be undecided
  }

  dl::Scorer scorer(model, {"region", "income", "debt"});
  const double rich = scorer.predict({"inland", 2.0, 0.0}).probabilities[1];
  const double poor = scorer.predict({"inland", -2.0, 0.0}).probabilities[1];
  std::cout << "chance of repaying: " << rich << " on a high income, " << poor << " on a low one\n";
  return holds && rich > 0.9 && poor < 0.1 ? 0 : 1;
}
