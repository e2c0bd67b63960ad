# Each folder of tests/unit is one test program, and each test function of a test_*.py is one ctest test.
# A folder that has something to build brings a build list of its own.
find_package(GTest REQUIRED)
include(GoogleTest)

muster_sources(sources support)
add_library(muster_test_support STATIC ${sources})
muster_conventions(muster_test_support)
target_compile_definitions(muster_test_support PUBLIC MUSTER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(muster_test_support PUBLIC muster_agent)

# The product's objects, linked once and not into every test program.
add_library(muster_under_test SHARED $<TARGET_OBJECTS:muster_coordinator> $<TARGET_OBJECTS:muster_facts>)
target_link_libraries(muster_under_test PRIVATE muster_coordinator muster_facts)
# conda's linker does not follow a library's own RPATH.
target_link_libraries(muster_under_test INTERFACE yaml-cpp::yaml-cpp OpenSSL::SSL SQLite3::SQLite3)
set_target_properties(muster_under_test PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# A program in build/tests that can call all of the product.
function(muster_test_program name)
  muster_sources(sources ${ARGN})
  add_executable(${name} ${sources})
  muster_conventions(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(${name} PRIVATE muster_test_support muster_under_test muster_collective)
endfunction()

function(muster_test name)
  muster_test_program(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB areas CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(area IN LISTS areas)
  get_filename_component(name "${area}" NAME)
  muster_test(unit_${name} "${area}")
endforeach()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder "${list}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()

# These run real processes, and some measure rates, so each has the machine to itself.
find_program(PYTEST NAMES pytest pytest-3 NAMES_PER_DIR HINTS /usr/bin REQUIRED)
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
foreach(script IN LISTS scripts)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${script}")
  file(STRINGS "${script}" definitions REGEX "^def test_")
  string(REGEX MATCHALL "def test_[A-Za-z0-9_]+" functions "${definitions}")
  string(REGEX REPLACE "/test_(.*)\\.py$" ".\\1" suite "${script}")
  foreach(function IN LISTS functions)
    string(REPLACE "def test_" "" case "${function}")
    add_test(NAME ${suite}.${case} COMMAND "${PYTEST}" -q -p no:cacheprovider --skipped-exit 77 "${script}::test_${case}"
             WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${suite}.${case} PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 300
                         ENVIRONMENT "MUSTER_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
    if(script MATCHES "^deploy/")
      set_tests_properties(${suite}.${case} PROPERTIES FIXTURES_REQUIRED archive)
    endif()
  endforeach()
endforeach()
