# Compiler settings, the output layout, and the helpers that every folder uses.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG") # the workers, where speed counts, ask for more
set(CMAKE_CXX_FLAGS_DEV "-O0")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# The build tree has the layout of an install, so the program finds its workers the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(MUSTER_WORKER_DIR "libexec/muster")
set(MUSTER_LIBRARY_DIR "lib/muster")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${MUSTER_LIBRARY_DIR}")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${MUSTER_LIBRARY_DIR}")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_MESSAGE LAZY)
set(MUSTER_RELEASE "muster-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(MUSTER_ARCHIVE "${PROJECT_BINARY_DIR}/${MUSTER_RELEASE}.tar.gz")

# A job's LD_LIBRARY_PATH may lead to an old libstdc++, which Muster is there to report. As in the archive, the programs
# of the build tree find their own first: an RPATH outranks that variable, and a RUNPATH does not.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE cxx_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(IS_ABSOLUTE "${cxx_runtime}")
  file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  file(CREATE_LINK "${cxx_runtime}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstdc++.so.6" SYMBOLIC)
endif()
set(MUSTER_OWN_LIBRARIES_FIRST "LINKER:--disable-new-dtags")

find_program(CCACHE ccache)
if(CCACHE)
  set(launcher "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${launcher})
endif()

set(MUSTER_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(MUSTER_WERROR)
  list(APPEND MUSTER_WARNINGS -Werror)
endif()

# Sets `out` to the sources under the given folders. A new file needs no edit to a build list.
function(muster_sources out)
  set(patterns)
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns "${folder}/*.cc" "${folder}/*.cu")
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# The sources of each folder compile as one unit, since parsing protobuf's headers costs more than all the rest.
function(muster_conventions target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  foreach(source IN LISTS sources)
    get_filename_component(path "${source}" ABSOLUTE)
    get_filename_component(folder "${path}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MUSTER_UNITY} UNITY_BUILD_MODE GROUP)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${MUSTER_WARNINGS}>")
endfunction()

# A program that is installed. The further arguments are its libraries with the most symbols, as targets or paths.
function(muster_program target)
  muster_conventions(${target})
  # CMake would pad a build tree's own RPATH with an empty entry, which the loader takes for the current folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  # The loader seeks each symbol in each library in turn. With these before Abseil's eighty, a start takes a fifth less.
  if(NOT MUSTER_SANITIZE)
    list(TRANSFORM ARGN REPLACE "^[^/].*" "$<TARGET_LINKER_FILE:\\0>" OUTPUT_VARIABLE largest)
    target_link_options(${target} PRIVATE LINKER:--push-state,--no-as-needed ${largest}
                                          LINKER:-lstdc++,-lpthread,-lc,--pop-state)
  endif()
endfunction()

# A program that only agents start.
function(muster_helper_program target)
  add_executable(${target} ${ARGN})
  muster_program(${target} muster_proto protobuf::libprotobuf)
  if(NOT MUSTER_SANITIZE)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O2>")
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${MUSTER_WORKER_DIR}"
                                             INSTALL_RPATH "$ORIGIN/../../${MUSTER_LIBRARY_DIR}")
  set_property(GLOBAL APPEND PROPERTY MUSTER_HELPER_PROGRAMS ${target})
  install(TARGETS ${target} RUNTIME DESTINATION "${MUSTER_WORKER_DIR}")
endfunction()

# The program muster-worker-NAME, which serves the tasks whose handlers are in the given sources.
function(muster_worker name)
  muster_helper_program(muster-worker-${name} ${ARGN})
  target_link_libraries(muster-worker-${name} PRIVATE muster_worker_main muster_worker_runtime)
  target_link_options(muster-worker-${name} PRIVATE ${MUSTER_OWN_LIBRARIES_FIRST})
endfunction()

# Compiles a readable data file into a target: `#include "data/NAME.inc"` is its text, as a string literal.
function(muster_embed target file)
  get_filename_component(name "${file}" NAME)
  file(READ "${file}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/data/${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
endfunction()
