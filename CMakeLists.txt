cmake_minimum_required(VERSION 3.22)
project(muster VERSION 0.4.0 LANGUAGES C CXX)

option(MUSTER_TESTS "Build the tests" ON)
option(MUSTER_UNITY "Compile each folder as one unit" ON)
option(MUSTER_WERROR "Treat compiler warnings as errors" OFF)
set(MUSTER_SANITIZE "" CACHE STRING "The sanitizers, as -fsanitize takes them")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Conventions)
include(Dependencies)

add_subdirectory(proto)
if(MUSTER_SANITIZE) # after the generated code, which is not ours and would double the time
  include(Sanitizers)
endif()
add_subdirectory(common)
add_subdirectory(kernels)
add_subdirectory(agent)
add_subdirectory(coordinator)
add_subdirectory(app)

if(MUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(Packaging)
