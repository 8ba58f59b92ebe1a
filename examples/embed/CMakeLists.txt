# A program that embeds dualfit. With an installed library:
#   cmake -S examples/embed -B build/embed -DCMAKE_PREFIX_PATH=<prefix>
# or, to compile the library along with it, -DDUALFIT_SOURCE=<checkout>.
cmake_minimum_required(VERSION 3.20)
project(embed LANGUAGES CXX)

# The host's own Eigen. dualfit's headers need none.
find_package(Eigen3 REQUIRED NO_MODULE)
if(DUALFIT_SOURCE)
  add_subdirectory(${DUALFIT_SOURCE} dualfit)
else()
  find_package(dualfit 0.2 REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE dualfit::dualfit Eigen3::Eigen)
if(NOT CMAKE_CROSSCOMPILING)
  target_compile_options(embed PRIVATE -march=native)
endif()

enable_testing()
add_test(NAME embed COMMAND embed)
