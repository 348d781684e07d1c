# Defines a static library from all sources in `directory`. The target of base/io is base_io.
# The presets compile each library as one translation unit, which halves the time to build and to
# lint, so private names must be unique within a directory.
function(chaff_add_library directory)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp ${directory}/*.hpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  string(REPLACE / _ target ${directory})
  list(TRANSFORM library_USES REPLACE / _)
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${library_USES})
endfunction()

# Defines the program `name` from `directory`/main.cpp. With STATIC_LIBC it loads no shared library.
function(chaff_add_program name directory)
  cmake_parse_arguments(PARSE_ARGV 2 program STATIC_LIBC "" "")
  string(REPLACE / _ library ${directory})
  add_executable(${name} ${directory}/main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES LINKS_ARCHIVES ${links_archives})
  if(links_archives AND program_STATIC_LIBC)
    # Not position-independent: relocation would add a fifteenth to each run of the hook.
    target_link_options(${name} PRIVATE -static -no-pie)
  endif()
endfunction()
