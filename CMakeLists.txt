cmake_minimum_required(VERSION 3.20)
project(dualfit VERSION 0.2.0 LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)

option(DUALFIT_PYTHON "Build the Python module" OFF)
option(DUALFIT_INSTALL "Install the C++ library" ${top_level})
option(DUALFIT_TESTS "Build the C++ tests (needs doctest)" OFF)
option(DUALFIT_BENCH "Build dualfit_machine, which times the kernels and the threads" OFF)
option(DUALFIT_FUZZ "With the tests, build the fuzzers of files and states (needs Clang)" OFF)
option(DUALFIT_OPENMP "Use OpenMP if the compiler has it" ON)
option(DUALFIT_WERROR "Treat warnings as errors" OFF)
option(DUALFIT_WIDE_KERNELS "Also build the AVX-512 kernels' shapes for any processor, to test them" OFF)

if(NOT CMAKE_BUILD_TYPE AND top_level)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# No -ffast-math anywhere: the bounds and the promise of equal bits rest on IEEE arithmetic.
if(NOT top_level)
  # A host's flags reach this folder too, and it may have chosen no build type.
  add_compile_options(-fno-fast-math -ffp-contract=off $<$<CONFIG:>:-O3>)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -fno-math-errno -fno-trapping-math
                    $<$<BOOL:${DUALFIT_WERROR}>:-Werror>)

# From PyPI, Eigen lies under site-packages, which is on the prefix path.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE eigen_hints)
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE HINTS ${eigen_hints})
endif()
find_path(DUALFIT_JSON nlohmann/json.hpp REQUIRED PATH_SUFFIXES nlohmann_json/include)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
set(other_system windows)
if(WIN32)
  set(other_system posix)
endif()
list(FILTER sources EXCLUDE REGEX "(simd/kernels|system/${other_system}).cpp$")
# Code that runs once for a problem, not for a row, is not worth the optimiser's time.
# The second flag lets it drop the empty loops over a buffer's elements.
set(light -O1 $<$<CXX_COMPILER_ID:GNU>:-ffinite-loops>)
set(cold ${sources})
list(FILTER cold INCLUDE REGEX "/(api/.*|io/(contents|encoding)|base/archive|model/.*family|train/[^/]*|plan/(builder|compile|grammar|kinds|lower|means|spelling)).cpp$")
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${light}>")
# It is linked last, since the linker keeps the first copy of a template that it meets.
list(REMOVE_ITEM sources ${cold})
add_library(dualfit ${sources} ${cold})
add_library(dualfit::dualfit ALIAS dualfit)
set_target_properties(dualfit PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(dualfit PUBLIC cxx_std_17)
target_include_directories(dualfit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                           PRIVATE cpp/src)
set_source_files_properties(cpp/src/base/archive.cpp PROPERTIES INCLUDE_DIRECTORIES ${DUALFIT_JSON}
                            COMPILE_DEFINITIONS nlohmann=dualfit_nlohmann)
# Renamed, so that an embedder's Eigen, built with other flags, never shares a symbol with ours.
target_compile_definitions(dualfit PRIVATE Eigen=dualfit_eigen EIGEN_DONT_PARALLELIZE)
target_link_libraries(dualfit PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads ${CMAKE_DL_LIBS})

# Much of a build goes on reading the standard headers. A compiler cache would trip over this.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(dualfit PRIVATE <algorithm> <atomic> <chrono> <cmath> <condition_variable>
                            <functional> <map> <memory> <mutex> <numeric> <optional> <string>
                            <unordered_map> <variant> <vector>)
endif()

if(DUALFIT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(dualfit PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# One source, compiled once for each instruction set.
function(add_kernels name bytes)
  add_library(dualfit_${name} OBJECT cpp/src/simd/kernels.cpp)
  target_include_directories(dualfit_${name} PRIVATE cpp/src)
  target_compile_definitions(dualfit_${name} PRIVATE DUALFIT_VECTOR_BYTES=${bytes}
                             DUALFIT_TABLE=${name}_kernels DUALFIT_NAME="${name}")
  # Clang's "fast" fuses only what ends up adjacent, so two kernels could round differently.
  target_compile_options(dualfit_${name} PRIVATE ${ARGN}
                         -ffp-contract=$<IF:$<CXX_COMPILER_ID:GNU>,fast,on>
                         # GCC interleaves independent chains only when asked to.
                         "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC spills wide vectors as if Windows aligned the stack for them.
    target_compile_options(dualfit_${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  target_sources(dualfit PRIVATE $<TARGET_OBJECTS:dualfit_${name}>)
  set_property(TARGET dualfit APPEND PROPERTY DUALFIT_KERNELS ${name})
endfunction()

add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 32 -mavx2 -mfma)
  add_kernels(avx512 64 -mavx512f -mavx512dq -mavx512vl -mfma)
  target_compile_definitions(dualfit PRIVATE DUALFIT_X86)
endif()
if(DUALFIT_WIDE_KERNELS)
  add_kernels(wide 64 -Wno-psabi)
  target_compile_definitions(dualfit PRIVATE DUALFIT_WIDE_KERNELS)
endif()

if(DUALFIT_INSTALL)
  include(cmake/install.cmake)
endif()

if(DUALFIT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 REQUIRED CONFIG)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  # Conversions are not where the time goes, and pybind11 is slow to optimise.
  target_compile_options(_core PRIVATE ${light})
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(_core PRIVATE cpp/src)
  target_link_libraries(_core PRIVATE dualfit)
  install(TARGETS _core LIBRARY DESTINATION dualfit COMPONENT python)
endif()

if(DUALFIT_BENCH)
  add_executable(dualfit_machine bench/machine/main.cpp)
  target_include_directories(dualfit_machine PRIVATE cpp/src)
  target_link_libraries(dualfit_machine PRIVATE dualfit)
endif()

if(DUALFIT_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
