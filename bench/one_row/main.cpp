// one_row MODEL.dualfit RECORDS.csv NETWORK.onnx ENCODED.f32
//
// dualfit scores raw records. ONNX Runtime gets its best case: rows that are encoded already,
// tensors that are made beforehand, and one thread. They take turns, and each keeps its best time.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "records.hpp"

constexpr int kRounds = 9;

template <class Predict>
double seconds_a_row(std::size_t rows, const Predict& predict) {
  const std::clock_t start = std::clock();
  for (std::size_t r = 0; r < rows; ++r) predict(r);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(rows);
}

int main(int count, char** arguments) {
  if (count != 5) return 2;
  const Records records(arguments[2]);
  const std::size_t rows = records.rows.size();
  const dualfit::Model model = dualfit::Model::load(arguments[1]);
  dualfit::Scorer scorer(model, records.names);
  std::vector<std::vector<dualfit::Field>> fields;
  for (std::size_t r = 0; r < rows; ++r) fields.push_back(records.fields(r));

  Ort::Env env;
  env.DisableTelemetryEvents();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(env, arguments[3], options);
  const std::size_t width = model.encoded_names().size();
  std::vector<float> encoded(rows * width), row(width);
  std::ifstream(arguments[4], std::ios::binary)
      .read(reinterpret_cast<char*>(encoded.data()), encoded.size() * sizeof(float));
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const std::int64_t row_shape[] = {1, static_cast<std::int64_t>(width)}, one[] = {1, 1};
  float probability = 0;
  const Ort::Value input = Ort::Value::CreateTensor(memory, row.data(), width, row_shape, 2);
  Ort::Value output = Ort::Value::CreateTensor(memory, &probability, 1, one, 2);
  const char *input_name = "x", *output_name = "p";
  const Ort::RunOptions plainly;

  std::vector<double> our_answers(rows), their_answers(rows);
  double ours = INFINITY, theirs = INFINITY, difference = 0;
  std::size_t made = 0;
  for (int round = 0; round < kRounds; ++round) {
    const std::size_t before = allocations;
    const auto score = [&](std::size_t r) {
      our_answers[r] = scorer.predict(fields[r]).probabilities[1];
    };
    ours = std::min(ours, seconds_a_row(rows, score));
    made += allocations - before;
    const auto run = [&](std::size_t r) {
      std::copy_n(&encoded[r * width], width, row.data());
      session.Run(plainly, &input_name, &input, 1, &output_name, &output, 1);
      their_answers[r] = probability;
    };
    theirs = std::min(theirs, seconds_a_row(rows, run));
  }
  for (std::size_t r = 0; r < rows; ++r)
    difference = std::max(difference, std::abs(our_answers[r] - their_answers[r]));
  std::printf("%g %g %zu %g %s\n", ours, theirs, made, difference,
              OrtGetApiBase()->GetVersionString());
}
