# The worker is a PMIx server, and hosts one rank in a second program. Only that one links MPI.
file(GLOB shared CONFIGURE_DEPENDS *.cc)
muster_sources(sources host)
muster_worker(mpi ${sources} ${shared})
target_link_libraries(muster-worker-mpi PRIVATE PkgConfig::PMIx)

muster_sources(sources rank)
muster_helper_program(muster-mpi-rank ${sources})
target_compile_definitions(muster-mpi-rank PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(muster-mpi-rank PRIVATE muster_worker_main muster_worker_runtime muster_collective PkgConfig::OpenMPI)
if(MUSTER_SANITIZE) # or its loops over the elements would miss the task's deadline
  target_compile_options(muster-mpi-rank PRIVATE -O2 -fno-sanitize=thread)
endif()
