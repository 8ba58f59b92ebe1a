#include "solve/walls.hpp"

#include "solve/tuning.hpp"

namespace dualfit::detail {

/// Calls visit(shape, wall, how far the point is past it).
template <class Visit>
void Walls::each(const double* point, const std::vector<bool>& off, const Visit& visit) const {
  const std::vector<double> head = features_.heads(point, 1);
  for (const ShapeLimit& shape : shapes_) {
    if (shape.constraint < off.size() && off[shape.constraint]) continue;
    for (const Wall& wall :
         features_.features()->walls(features_.design().encoding(), shape, head.data()))
      visit(shape, wall, (wall.at(head.data()) - shape.limit * wall.width) / spread_);
  }
}

void Walls::add_broken(const double* point, double least, const std::vector<bool>& off,
                       std::vector<Row>& rows) const {
  const std::size_t known = rows.size();
  // Neighbouring walls are much alike, so of a run of broken ones only the worst is taken.
  std::optional<Row> worst;
  double most = least;
  const auto end_run = [&] {
    if (worst) rows.push_back(std::move(*worst));
    worst.reset(), most = least;
  };
  each(point, off, [&](const ShapeLimit& shape, const Wall& wall, double excess) {
    const double bound = shape.limit * wall.width / spread_;
    const auto same = [&](const Row& row) { return row.bound == bound && row.terms == wall.terms; };
    if (excess <= least || (worst && worst->constraint != shape.constraint)) end_run();
    if (excess > most && std::none_of(rows.begin(), rows.end(), same))
      worst = {shape.constraint, wall.terms, {}, bound, wall.width / spread_}, most = excess;
  });
  end_run();
  constexpr std::size_t kTogether = 24;  // so that a basis is read once for many
  const std::size_t from = features_.head_width(), to = features_.width();
  Buffer<double> heads, normals(kTogether * to);
  for (std::size_t first = known; first < rows.size(); first += kTogether) {
    const std::size_t count = std::min(kTogether, rows.size() - first);
    heads.assign(count * from, 0.0);
    for (std::size_t i = 0; i < count; ++i) {
      for (const auto& [position, coefficient] : rows[first + i].terms)
        heads[i * from + position] += coefficient / spread_;
    }
    features_.pull_back(heads.data(), 1, static_cast<int>(count), from, normals.data(), to);
    for (std::size_t i = 0; i < count; ++i)
      rows[first + i].normal.assign(&normals[i * to], &normals[i * to] + to);
  }
}

double Walls::excess(const double* point, const std::vector<bool>& off) const {
  double most = 0;
  each(point, off,
       [&](const ShapeLimit&, const Wall&, double excess) { most = std::max(most, excess); });
  return most;
}

void Walls::tidy(double* point) const {
  if (features_.basis()) return;
  each(point, {}, [&](const ShapeLimit& shape, const Wall& wall, double excess) {
    if (wall.terms.size() == 1 && excess > 0 && excess <= tuning::walls::kRounding)
      point[wall.terms[0].first] = shape.limit * wall.width / wall.terms[0].second;
  });
}

}  // namespace dualfit::detail
