if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "chaff needs CMake 4.4 or newer, but ${CMAKE_COMMAND} is version "
                      "${CMAKE_VERSION}. docs/building.md says where to get it.")
endif()
cmake_minimum_required(VERSION 4.4)

project(chaff VERSION 0.2.0 DESCRIPTION "A fast Naive Bayes spam filter" LANGUAGES CXX)

option(CHAFF_STATIC "Link libraries statically, which halves the start-up time of the hook" ON)
option(CHAFF_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(CHAFF_SANITIZE_THREADS "Build with the thread sanitizer" OFF)
option(CHAFF_TESTS "Build the tests" OFF)
option(CHAFF_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# One library per directory. It may include the libraries after USES, and whatever they may include.
chaff_add_library(base/common USES deps::icu deps::hash Boost::headers)
chaff_add_library(base/io USES base/common)
chaff_add_library(base/types USES base/common)
chaff_add_library(base/formats USES base/common deps::json)
chaff_add_library(mail/message USES base/io deps::psl)
chaff_add_library(mail/mailbox USES mail/message base/types deps::zlib deps::zstd)
chaff_add_library(mail/table USES mail/mailbox deps::csv)
chaff_add_library(tokenizer USES mail/message base/types)
chaff_add_library(classify USES base/types)
chaff_add_library(store USES base/io base/types deps::sqlite)
chaff_add_library(engine/inference USES mail/mailbox tokenizer classify store)
chaff_add_library(engine/pipeline USES engine/inference mail/table Threads::Threads)
chaff_add_library(engine/training USES engine/pipeline)
chaff_add_library(engine/evaluate USES engine/training)
chaff_add_library(sync/feedback USES engine/training)
chaff_add_library(sync/imap USES mail/message OpenSSL::SSL)
chaff_add_library(sync/account USES sync/feedback sync/imap)
chaff_add_library(server/multiuser USES engine/training)
chaff_add_library(server/protocols USES server/multiuser base/formats)
chaff_add_library(server/cluster USES server/multiuser base/formats PostgreSQL::PostgreSQL)
chaff_add_library(apps/options USES server/multiuser deps::options)
chaff_add_library(apps/console USES apps/options base/formats)
chaff_add_library(apps/cli USES apps/console engine/evaluate sync/feedback)
chaff_add_library(apps/bogofilter USES apps/options)
chaff_add_library(apps/chaffd USES apps/options server/protocols server/cluster)
chaff_add_library(apps/chaff_imap USES apps/console sync/account)
chaff_add_library(apps/docgen USES apps/cli apps/bogofilter apps/chaffd apps/chaff_imap)
target_compile_definitions(apps_options PRIVATE CHAFF_VERSION="${PROJECT_VERSION}")

set(entity_table ${PROJECT_BINARY_DIR}/generated/html_entity_table.inc)
add_custom_command(
  OUTPUT ${entity_table}
  COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/mail/message/html_entity_table.py ${entity_table}
  DEPENDS mail/message/html_entity_table.py)
target_sources(mail_message PRIVATE ${entity_table})
target_include_directories(mail_message PRIVATE ${PROJECT_BINARY_DIR}/generated)

chaff_add_program(chaff apps/cli STATIC_LIBC)
chaff_add_program(chaff-bogofilter apps/bogofilter STATIC_LIBC)
chaff_add_program(chaffd apps/chaffd)
chaff_add_program(chaff-imap apps/chaff_imap)
chaff_add_program(chaff-docgen apps/docgen)
target_link_options(chaff-docgen PRIVATE --param=inline-unit-growth=0)  # It runs only once.

add_subdirectory(packaging)
add_subdirectory(benchmarks)
if(CHAFF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
