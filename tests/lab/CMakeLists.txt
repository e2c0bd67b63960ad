# Preloaded into an agent's workers, to put a fault into one node from outside.
add_library(faulty_mpi MODULE shims/faulty_mpi.cc)
muster_conventions(faulty_mpi)
target_include_directories(faulty_mpi SYSTEM PRIVATE ${OpenMPI_INCLUDE_DIRS})
target_compile_definitions(faulty_mpi PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(faulty_mpi PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faulty_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_library(crowded_thread MODULE shims/crowded_thread.cc)
muster_conventions(crowded_thread)
target_link_libraries(crowded_thread PRIVATE Threads::Threads)
set_target_properties(crowded_thread PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
