cmake_minimum_required(VERSION 3.20)
project(one_row LANGUAGES CXX)

find_package(dualfit REQUIRED)
find_library(ORT_LIBRARY onnxruntime REQUIRED)
find_path(ORT_INCLUDE onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

add_executable(one_row main.cpp)
target_include_directories(one_row PRIVATE ${ORT_INCLUDE} ../../cpp/tests/programs)
target_link_libraries(one_row PRIVATE dualfit::dualfit ${ORT_LIBRARY})
# ONNX Runtime may come with a newer C++ library than the compiler's, and finds it when it runs.
target_link_options(one_row PRIVATE -Wl,--allow-shlib-undefined)
