file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(muster_common STATIC ${sources})
muster_conventions(muster_common)
target_link_libraries(muster_common PUBLIC muster_messages fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(muster_common PRIVATE MUSTER_VERSION="${PROJECT_VERSION}" MUSTER_WORKER_DIR="${MUSTER_WORKER_DIR}")

# Apart, since workers do without gRPC.
muster_sources(sources serving)
add_library(muster_serving STATIC ${sources})
muster_conventions(muster_serving)
target_link_libraries(muster_serving PUBLIC muster_common muster_grpc)
