add_compile_options($<$<CONFIG:Release>:-O0>)  # the time is in the library
include_directories(${PROJECT_SOURCE_DIR}/cpp/src .)
link_libraries(dualfit Threads::Threads)

if(DUALFIT_FUZZ)
  add_executable(dualfit_fuzz programs/fuzz.cpp exercise.cpp)
  add_executable(dualfit_fuzz_monitor programs/fuzz_monitor.cpp watching.cpp)
  set_property(TARGET dualfit_fuzz dualfit_fuzz_monitor APPEND PROPERTY LINK_OPTIONS -fsanitize=fuzzer)
endif()

if(DUALFIT_PYTHON)
  add_executable(dualfit_peer programs/peer.cpp)  # for tests/export/test_cpp_peer.py
endif()

# A weak symbol in a kernel's object could put wide instructions into code that all processors run.
get_target_property(kernels dualfit DUALFIT_KERNELS)
foreach(name ${kernels})
  add_test(NAME symbols-${name} COMMAND ${CMAKE_NM} -g --defined-only $<TARGET_OBJECTS:dualfit_${name}>)
  set_tests_properties(symbols-${name} PROPERTIES PASS_REGULAR_EXPRESSION ${name}_kernels
                       FAIL_REGULAR_EXPRESSION " [TW] _Z")
endforeach()

find_package(doctest QUIET)
if(NOT doctest_FOUND)
  message(STATUS "doctest was not found, so most C++ tests are left out")
  return()
endif()

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(dualfit_tests ${tests})
set_target_properties(dualfit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(dualfit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           FIXTURES="${PROJECT_SOURCE_DIR}/tests/data/models")
target_link_libraries(dualfit_tests doctest::doctest)
add_test(NAME core COMMAND dualfit_tests)
# That ran the processor's best kernels. Any processor runs these too.
list(FILTER kernels INCLUDE REGEX "baseline|wide")
foreach(name ${kernels})
  add_test(NAME core-${name} COMMAND dualfit_tests --test-suite=kernels)
  set_tests_properties(core-${name} PROPERTIES ENVIRONMENT DUALFIT_ISA=${name})
endforeach()
