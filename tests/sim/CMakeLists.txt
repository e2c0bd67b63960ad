# The simulator: a modelled fleet, the program build/tests/simulate, and the tests that run on it.
muster_sources(sources model)
add_library(muster_model STATIC ${sources})
muster_conventions(muster_model)
target_link_libraries(muster_model PUBLIC muster_test_support muster_under_test)

muster_test_program(simulate command)
target_link_libraries(simulate PRIVATE muster_model CLI11::CLI11)

muster_test(unit_fabric cases)
target_link_libraries(unit_fabric PRIVATE muster_model)

muster_test(unit_history past)
target_link_libraries(unit_history PRIVATE muster_model)
