# muster_proto holds every message. It is shared, so that each program can resolve any task by its type name.
# muster_rpc holds the service stubs, which workers do without.

set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" muster/v1/*.proto)
set(services muster/v1/agent.proto muster/v1/serve.proto muster/v1/gate.proto)

foreach(schema IN LISTS schemas)
  string(REGEX REPLACE "\\.proto$" "" stem "${generated}/${schema}")
  set(outputs "${stem}.pb.cc" "${stem}.pb.h")
  set(arguments --cpp_out "${generated}")
  list(APPEND message_sources "${stem}.pb.cc")
  if(schema IN_LIST services)
    list(APPEND outputs "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h")
    list(APPEND arguments --grpc_out "${generated}" "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
    list(APPEND service_sources "${stem}.grpc.pb.cc")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}" ${arguments} "${schema}"
    DEPENDS "${schema}"
    VERBATIM)
endforeach()

add_library(muster_message_objects OBJECT ${message_sources})
target_include_directories(muster_message_objects SYSTEM PRIVATE "${generated}")
target_link_libraries(muster_message_objects PRIVATE protobuf::libprotobuf)

add_library(muster_proto SHARED $<TARGET_OBJECTS:muster_message_objects>)
target_link_libraries(muster_proto PUBLIC protobuf::libprotobuf)
target_link_options(muster_proto PRIVATE LINKER:-Bsymbolic-functions) # spares each start thousands of lookups
set_target_properties(muster_proto PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
install(TARGETS muster_proto LIBRARY DESTINATION "${MUSTER_LIBRARY_DIR}")

muster_rpc_library(muster_messages muster_proto)
target_include_directories(muster_messages SYSTEM INTERFACE "${generated}")

add_library(muster_rpc STATIC ${service_sources})
target_link_libraries(muster_rpc PUBLIC muster_messages muster_grpc)

# All that a linter needs of the build.
add_custom_target(generated_sources DEPENDS ${message_sources} ${service_sources})
