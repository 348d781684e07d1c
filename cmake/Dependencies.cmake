find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)

# Defines deps::NAME for system libraries. A program with the property LINKS_STATICALLY gets their
# archives, and any other the shared libraries.
function(chaff_dependency name)
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  foreach(library IN LISTS ARGN)
    find_library(${library}_SHARED ${library} REQUIRED)
    if(CHAFF_STATIC)
      find_library(${library}_ARCHIVE lib${library}.a REQUIRED)
    endif()
    target_link_libraries(deps::${name} INTERFACE
      $<IF:$<BOOL:$<TARGET_PROPERTY:LINKS_STATICALLY>>,${${library}_ARCHIVE},${${library}_SHARED}>)
  endforeach()
endfunction()

chaff_dependency(icu icui18n icuuc icudata)
chaff_dependency(sqlite sqlite3)
chaff_dependency(compression z zstd)
chaff_dependency(csv csv)
chaff_dependency(psl psl idn2 unistring)
chaff_dependency(options boost_program_options)
chaff_dependency(json boost_json)

find_package(PostgreSQL REQUIRED)
find_package(OpenSSL 3 REQUIRED)
