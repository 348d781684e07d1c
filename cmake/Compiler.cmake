# Clang serves only for clang-tidy and libFuzzer, with GCC's standard library.
if(CHAFF_FUZZ)
  set(required_compiler Clang 22)
else()
  set(required_compiler GNU 16)
endif()
list(POP_FRONT required_compiler required_id required_version)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL required_id
   OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS required_version)
  string(REPLACE GNU GCC required_name ${required_id})
  message(FATAL_ERROR
    "chaff needs ${required_name} ${required_version} or newer, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. docs/building.md says where to get it. "
    "Delete ${PROJECT_BINARY_DIR} after changing the compiler.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast
  -Wnon-virtual-dtor -Woverloaded-virtual -Wformat=2 -Wimplicit-fallthrough
  -Wno-missing-field-initializers
  -fstack-protector-strong -fno-semantic-interposition
  # Fused multiply-add would make scores differ between machines.
  -ffp-contract=off)
# GCC treats each source of a unity build as a header, where it warns about private types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
add_link_options(LINKER:--gc-sections LINKER:-z,relro LINKER:-z,now)
# musl takes its threads' stack size from this option; its default is only 128 KiB.
add_link_options(LINKER:-z,stack-size=2097152)
# Debian's libstdc++ is older than GCC 16's, so the release programs carry their own.
add_link_options($<$<CONFIG:Release>:-static-libstdc++> $<$<CONFIG:Release>:-static-libgcc>)

# The hot loops cross libraries, and a smaller program has fewer pages to map.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

# By default GCC stops inlining, even `starts_with`, once a whole program has grown by two fifths.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)
add_link_options($<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=150>)

if(CHAFF_SANITIZE)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(CHAFF_SANITIZE_THREADS)
  # Asio uses fences, which the thread sanitizer ignores and GCC warns about.
  add_compile_options(-fsanitize=thread -Wno-tsan)
  add_link_options(-fsanitize=thread)
endif()
if(CHAFF_FUZZ)
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_directory)
  add_compile_options(--gcc-install-dir=${gcc_directory} -fsanitize=fuzzer-no-link)
  add_link_options(--gcc-install-dir=${gcc_directory})
endif()
