include(GNUInstallDirs)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_custom_command(
  OUTPUT ${manual}/man/chaff.1.gz
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man ${manual}/bash ${manual}/zsh
  COMMAND chaff-docgen ${manual}
  COMMAND gzip -9nf ${manual}/man/*.1
  DEPENDS chaff-docgen)
add_custom_target(manual ALL DEPENDS ${manual}/man/chaff.1.gz)

install(TARGETS chaff chaff-bogofilter chaffd chaff-imap)
install(DIRECTORY ${manual}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY ${manual}/bash/ DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY ${manual}/zsh/ DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES chaffd.service chaff-sync-all.service chaff-sync-all.timer DESTINATION lib/systemd/system)
install(DIRECTORY dovecot DESTINATION ${CMAKE_INSTALL_DATADIR}/chaff USE_SOURCE_PERMISSIONS)
install(FILES chaff-sync.service chaff-sync.timer chaff-imap@.service DESTINATION lib/systemd/user)
install(FILES chaff.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/chaff)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The notices of what is compiled into the programs, as Debian ships them.
set(compiled_in libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libxxhash-dev)
if(links_archives)
  list(APPEND compiled_in libc6 libstdc++6 libicu-dev libsqlite3-dev zlib1g-dev libzstd-dev libcsv-dev
       libpsl-dev libidn2-dev libunistring-dev)
endif()
foreach(package IN LISTS compiled_in)
  install(FILES /usr/share/doc/${package}/copyright
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The chaff maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A delivery hook, a mailbox scanner, and a milter, spamd and HTTP server.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION mail)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS poppler-utils)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS curl)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/prerm
    ${CMAKE_CURRENT_SOURCE_DIR}/postrm)
include(CPack)
