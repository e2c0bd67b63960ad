# The one program that users run, and the only place where agent and coordinator meet.
muster_sources(sources .)
add_executable(muster ${sources})
muster_program(muster gRPC::grpc muster_proto protobuf::libprotobuf OpenSSL::Crypto)
target_link_libraries(muster PRIVATE muster_coordinator muster_agent)
target_link_options(muster PRIVATE ${MUSTER_OWN_LIBRARIES_FIRST})
install(TARGETS muster RUNTIME DESTINATION bin)
