muster_test(unit_reports .)
target_link_libraries(unit_reports PRIVATE muster_model)
