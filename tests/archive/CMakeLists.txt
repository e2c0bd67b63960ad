add_test(NAME archive_builds COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target archive)
set_tests_properties(archive_builds PROPERTIES FIXTURES_SETUP archive RUN_SERIAL ON)

execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-sysroot OUTPUT_VARIABLE sysroot OUTPUT_STRIP_TRAILING_WHITESPACE)
add_test(NAME archive_runs_on_glibc_alone COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/bare_node.sh" "${MUSTER_ARCHIVE}")
set_tests_properties(archive_runs_on_glibc_alone PROPERTIES FIXTURES_REQUIRED archive SKIP_RETURN_CODE 77 TIMEOUT 180
                                                            ENVIRONMENT "SYSROOT=${sysroot}")
