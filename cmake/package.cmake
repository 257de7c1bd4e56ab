# Read by CPack for each kind of package. A tarball unpacks anywhere, so it has no prefix.
if(CPACK_GENERATOR STREQUAL DEB)
    set(CPACK_PACKAGING_INSTALL_PREFIX /opt/weir)
endif()
