# An object library, because checks and commands register themselves and nothing else refers to them.
muster_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/coordinator/(\\./)?serve/http/")
add_library(muster_coordinator OBJECT ${sources})
muster_conventions(muster_coordinator)
target_link_libraries(muster_coordinator PUBLIC muster_common muster_rpc yaml-cpp::yaml-cpp CLI11::CLI11 OpenSSL::SSL)
target_link_libraries(muster_coordinator PUBLIC SQLite3::SQLite3 muster_serving)

# A library of its own, since cpp-httplib's settings are compile definitions.
muster_sources(sources serve/http)
add_library(muster_http STATIC ${sources})
muster_conventions(muster_http)
target_link_libraries(muster_http PRIVATE httplib::httplib muster_serving OpenSSL::SSL anl) # part of libc from 2.34
target_link_libraries(muster_coordinator PRIVATE muster_http)

file(GLOB_RECURSE tables CONFIGURE_DEPENDS checks/*.yaml report/html/*.css report/html/*.js)
foreach(table IN LISTS tables)
  muster_embed(muster_coordinator "${table}")
endforeach()

# Nothing lists the findings, so their ids are gathered from the sources, to tell a misspelt waiver.
set(ids)
file(GLOB_RECURSE rules checks/*.cc checks/*.h judge/*.cc)
foreach(source IN LISTS rules)
  file(READ "${source}" text)
  string(REGEX MATCHALL "\\.id = \"[a-z]+\\.[a-z0-9_]+\"" found "${text}")
  list(APPEND ids ${found})
endforeach()
list(TRANSFORM ids REPLACE "^\\.id = " "")
list(SORT ids)
list(REMOVE_DUPLICATES ids)
list(JOIN ids ",\n" ids)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/data/finding_ids.inc" CONTENT "@ids@\n" @ONLY)
