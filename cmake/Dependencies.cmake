# Everything that the build needs from outside. CUDA is optional, and is looked for in kernels/gpu.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in <fmt/core.h>, where older releases have it at less cost than in <fmt/format.h>.
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Newer protobuf needs Abseil, which only its own package file declares. Debian ships no such file.
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND)
  add_compile_definitions(NDEBUG) # a release of Abseil lacks symbols that its headers call without it
else()
  find_package(Protobuf REQUIRED)
endif()
if(Protobuf_VERSION VERSION_GREATER_EQUAL 34)
  list(APPEND MUSTER_WARNINGS -Wno-unused-result) # of PackFrom, which fails only past 2 GiB
endif()
find_package(gRPC CONFIG REQUIRED)
include(StaticRpc)

# conda-forge has cpp-httplib as a header with a package file, and Debian as a library without one.
find_package(httplib CONFIG QUIET)
if(NOT TARGET httplib::httplib)
  pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::Httplib)
endif()

pkg_check_modules(OpenMPI REQUIRED IMPORTED_TARGET ompi-c)
pkg_check_modules(PMIx REQUIRED IMPORTED_TARGET pmix)
