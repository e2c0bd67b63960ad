# The fuzz targets, under a seeded mutator. scripts/fuzz puts the same targets under libFuzzer.
muster_test(unit_fuzz targets replay)
target_link_libraries(unit_fuzz PRIVATE muster_model)
