# The targets `programs` and `archive`. Included last, when every program is known.

get_property(programs GLOBAL PROPERTY MUSTER_HELPER_PROGRAMS)
add_custom_target(programs)
add_dependencies(programs muster ${programs})

# The manual's links to deploy/ work in an install too.
install(FILES LICENSE README.md DESTINATION share/doc/muster)
install(DIRECTORY docs DESTINATION share/doc/muster)
install(DIRECTORY deploy/ DESTINATION share/muster USE_SOURCE_PERMISSIONS PATTERN packages EXCLUDE)
file(CREATE_LINK ../../muster "${PROJECT_BINARY_DIR}/CMakeFiles/deploy" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/CMakeFiles/deploy" DESTINATION share/doc/muster)
install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN "muster-*")
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME muster.conf)

# Installs what the program prints for these arguments.
function(muster_install_output file)
  install(CODE "
    set(file \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\")
    get_filename_component(folder \"\${file}\" DIRECTORY)
    file(MAKE_DIRECTORY \"\${folder}\")
    execute_process(COMMAND env MUSTER_CONFIG=/dev/null \"$<TARGET_FILE:muster>\" ${ARGN} OUTPUT_FILE \"\${file}\"
                    COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${CMAKE_INSTALL_PREFIX}/${file}\")")
endfunction()
muster_install_output(share/man/man1/muster.1 manual)
muster_install_output(share/bash-completion/completions/muster "completion bash")
muster_install_output(share/zsh/site-functions/_muster "completion zsh")

set(MUSTER_EXTRA_GPU_BUILDS "" CACHE STRING "Build folders of other CUDA majors, whose GPU workers are installed too")
foreach(folder IN LISTS MUSTER_EXTRA_GPU_BUILDS)
  get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
  install(SCRIPT "${folder}/kernels/gpu/cmake_install.cmake")
endforeach()

set(stage "${PROJECT_BINARY_DIR}/archive/${MUSTER_RELEASE}")
set(MUSTER_NVIDIA_LIBRARIES OFF CACHE STRING "Add cuBLASLt, cuDNN and NCCL to the archive: ON, or their folders")
if(MUSTER_NVIDIA_LIBRARIES)
  set(folders ${MUSTER_NVIDIA_LIBRARIES})
  list(FILTER folders INCLUDE REGEX "/")
  set(add_nvidia_libraries COMMAND python3 -B "${PROJECT_SOURCE_DIR}/scripts/add_nvidia_libraries.py" "${stage}" ${folders})
endif()
if(NOT MUSTER_SANITIZE) # whose reports and suppressions go by name
  set(strip --strip)
endif()
add_custom_target(archive
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${stage}"
  COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${stage}" ${strip}
  ${add_nvidia_libraries}
  COMMAND python3 "${PROJECT_SOURCE_DIR}/scripts/make_archive.py" "${stage}" "${MUSTER_ARCHIVE}"
          --openmpi "${OpenMPI_PREFIX}" "${OpenMPI_LIBDIR}" --pmix "${PMIx_PREFIX}" "${PMIx_LIBDIR}"
          --linked ${MUSTER_RPC_ARCHIVES}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
add_dependencies(archive programs)
