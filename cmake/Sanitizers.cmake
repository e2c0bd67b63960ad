# Instruments the targets that are defined after this file is included.

add_compile_options(-fsanitize=${MUSTER_SANITIZE} -fno-sanitize=vptr -g1)
add_link_options(-fsanitize=${MUSTER_SANITIZE})

if(MUSTER_SANITIZE MATCHES thread)
  # Told of it, protobuf's headers lay maps out unlike its library.
  add_compile_options(-U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)

  # Compiled in, since Slurm's hooks, units and pods start with an environment of their own. What gRPC and OpenSSL do
  # through the C library is guarded by locks that TSan cannot see.
  file(READ "${PROJECT_SOURCE_DIR}/tests/tsan.supp" suppressions)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tests/tsan.supp)
  set(defaults "${PROJECT_BINARY_DIR}/generated/tsan_defaults.cc")
  file(CONFIGURE OUTPUT "${defaults}" @ONLY CONTENT [[
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }
extern "C" const char* __tsan_default_suppressions() { return R"text(@suppressions@)text"; }
]])
  add_library(muster_tsan_defaults STATIC "${defaults}")
  target_compile_options(muster_tsan_defaults PRIVATE -fno-sanitize=all)
  # Whole, since the runtime's own empty defaults leave the linker nothing to look for.
  target_link_options(muster_tsan_defaults INTERFACE
                      "LINKER:--whole-archive,$<TARGET_FILE:muster_tsan_defaults>,--no-whole-archive")
  link_libraries(muster_tsan_defaults)
endif()
