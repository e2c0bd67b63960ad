file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(muster_agent STATIC ${sources})
muster_conventions(muster_agent)
target_link_libraries(muster_agent PUBLIC muster_common muster_rpc muster_serving)

muster_sources(sources fingerprint)
add_library(muster_facts OBJECT ${sources})
muster_conventions(muster_facts)
if(NOT MUSTER_SANITIZE)
  target_compile_options(muster_facts PRIVATE -O1) # it looks up every symbol that a framework imports
endif()
target_link_libraries(muster_facts PUBLIC muster_worker_runtime)
target_compile_definitions(muster_facts PRIVATE MUSTER_MPI_VERSION="${OpenMPI_VERSION}")

muster_worker(facts $<TARGET_OBJECTS:muster_facts>)
