# Loading gRPC's and protobuf's fifty shared libraries is a third of a gate's time, so `muster` takes their archives
# where there are any. TLS, DNS and compression stay shared, and so get the system's updates.

option(MUSTER_STATIC_RPC "Link gRPC, protobuf and Abseil into `muster`, where they come as archives" ON)

get_target_property(core gRPC::grpc LOCATION)
get_filename_component(MUSTER_RPC_FOLDER "${core}" DIRECTORY)
file(GLOB archives "${MUSTER_RPC_FOLDER}/libabsl_*.a")
foreach(name IN ITEMS protobuf upb address_sorting gpr grpc grpc++ grpc++_reflection)
  list(PREPEND archives "${MUSTER_RPC_FOLDER}/lib${name}.a")
endforeach()
set(static -Wl,--start-group ${archives} -Wl,--end-group OpenSSL::SSL re2 cares z Threads::Threads)

set(MUSTER_RPC_ARCHIVES)
if(MUSTER_STATIC_RPC AND NOT MUSTER_SANITIZE AND EXISTS "${MUSTER_RPC_FOLDER}/libgrpc.a")
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${static})
  check_cxx_source_compiles([[extern "C" void grpc_init(); int main() { grpc_init(); }]] MUSTER_RPC_ARCHIVES_LINK)
  unset(CMAKE_REQUIRED_LIBRARIES)
  if(MUSTER_RPC_ARCHIVES_LINK)
    set(MUSTER_RPC_ARCHIVES ${archives})
    add_library(muster_rpc_archives INTERFACE)
    target_link_libraries(muster_rpc_archives INTERFACE ${static})
  endif()
endif()

# An interface that stands for the archives in a program with the property MUSTER_STATIC_RPC, and elsewhere for the
# further arguments.
function(muster_rpc_library name)
  add_library(${name} INTERFACE)
  if(MUSTER_RPC_ARCHIVES)
    set(is_static "$<BOOL:$<TARGET_PROPERTY:MUSTER_STATIC_RPC>>")
    target_link_libraries(${name} INTERFACE "$<IF:${is_static},muster_rpc_archives,${ARGN}>")
  else()
    target_link_libraries(${name} INTERFACE ${ARGN})
  endif()
endfunction()

muster_rpc_library(muster_grpc gRPC::grpc++_reflection gRPC::grpc++)
